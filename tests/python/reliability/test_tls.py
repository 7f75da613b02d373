"""TLS, and client certificates, on both ports."""

import socket
import ssl
from urllib.parse import urlsplit

import grpc
import httpx
import pytest
import trustme
from harness import PATIENCE, Client, Server, messages

from .calls import METHODS, http, over_grpc

AUTHORITY, STRANGER = trustme.CA(), trustme.CA()
MEMBER = AUTHORITY.issue_cert("member.test")


def pem(certificate):
    """Its private key, and its chain."""
    return certificate.private_key_pem.bytes(), b"".join(link.bytes() for link in certificate.cert_chain_pems)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    AUTHORITY.cert_pem.write_to_path(folder / "ca.pem")
    STRANGER.cert_pem.write_to_path(folder / "stranger.pem")
    for name, certificate in [("server", AUTHORITY.issue_cert("127.0.0.1")), ("member", MEMBER)]:
        for suffix, content in zip(["key", "pem"], pem(certificate), strict=True):
            (folder / f"{name}.{suffix}").write_bytes(content)
    return folder


def tls_server(data, files, *flags):
    identity = ["--tls-cert", files / "server.pem", "--tls-key", files / "server.key"]
    return Server(data, *identity, *flags, credentials=grpc.ssl_channel_credentials(AUTHORITY.cert_pem.bytes()))


def answers_grpc(server, credentials):
    client = Client(server.address, credentials)
    with client.channel:
        return over_grpc(client, METHODS["ListNamespaces"], messages.ListNamespacesRequest()).status == "OK"


def answers_http(client, url):
    try:
        return client.post(f"{url}/factmem.v1.MemoryService/ListNamespaces").is_success
    except httpx.TransportError:
        return False


def ports_that_answer(server, certificate=None):
    identity = pem(certificate) if certificate else ()
    credentials = grpc.ssl_channel_credentials(AUTHORITY.cert_pem.bytes(), *identity)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    AUTHORITY.configure_trust(context)
    if certificate:
        certificate.configure_cert(context)
    with httpx.Client(verify=context, timeout=PATIENCE, trust_env=False) as client:
        return answers_grpc(server, credentials) + answers_http(client, server.url)


def command_succeeds(server, *flags):
    return server.run("namespaces", *flags, check=False).returncode == 0


def test_both_ports_speak_tls_and_nothing_else(data, files):
    with tls_server(data, files) as server:
        assert not answers_grpc(server, None)
        assert not answers_http(http, server.url.replace("https://", "http://"))
        # Clients that never begin their handshakes must hold up nobody else.
        urls = [urlsplit(url) for url in (f"//{server.address}", server.url)]
        silent = [socket.create_connection((url.hostname, url.port)) for url in urls]
        assert ports_that_answer(server) == 2
        for connection in silent:
            connection.close()

        assert command_succeeds(server, "--ca", files / "ca.pem")
        assert not command_succeeds(server, "--ca", files / "stranger.pem")
        assert not command_succeeds(server)


def test_only_clients_with_the_authoritys_certificate_get_in(data, files):
    with tls_server(data, files, "--tls-client-ca", files / "ca.pem") as server:
        assert ports_that_answer(server) == 0
        assert ports_that_answer(server, STRANGER.issue_cert("member.test")) == 0
        assert ports_that_answer(server, MEMBER) == 2

        trust = ["--ca", files / "ca.pem"]
        assert command_succeeds(
            server, *trust, "--client-cert", files / "member.pem", "--client-key", files / "member.key"
        )
        assert not command_succeeds(server, *trust)
