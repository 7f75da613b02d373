# Untested: no check builds this image. See docs/operations.md.
#
#   docker build -t factmem .
#   docker run -e FACTMEM_API_KEY -p 50051:50051 -p 8080:8080 -v factmem:/var/lib/factmem factmem

FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo install --locked --path . --root /installed

FROM debian:bookworm-slim
# The certificates are for downloading the models.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/factmem factmem
COPY --from=build /installed/bin/factmem /usr/local/bin/
USER 10001

# Beyond loopback the server does not start without a key: set FACTMEM_API_KEY or FACTMEM_KEYS.
ENV FACTMEM_LISTEN=0.0.0.0:50051 \
    FACTMEM_HTTP=0.0.0.0:8080 \
    FACTMEM_DATA=/var/lib/factmem/data \
    HF_HOME=/var/lib/factmem/models
VOLUME /var/lib/factmem
EXPOSE 50051 8080
ENTRYPOINT ["factmem"]
CMD ["serve"]
