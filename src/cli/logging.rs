//! The log, on standard error. It holds no user's text, unless a panic's message is asked for.

use std::{io, panic};

use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Logging")]
pub struct Logging {
    /// The form of the log's lines
    #[arg(long = "log", env = "FACTMEM_LOG", value_enum, default_value_t, value_name = "FORM")]
    form: Form,
    /// error, warn, info or debug. The last logs each call, and the messages of panics, which may quote users' text
    #[arg(long = "log-level", env = "FACTMEM_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    level: Level,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Form {
    #[default]
    Text,
    Json,
}

impl Default for Logging {
    fn default() -> Self {
        Self { form: Form::default(), level: Level::INFO }
    }
}

impl Logging {
    pub fn start(self) {
        let lines = fmt::layer().with_writer(io::stderr).with_target(false);
        let lines = match self.form {
            Form::Text => lines.boxed(),
            Form::Json => lines.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(Targets::new().with_target("factmem", self.level)).init();
    }

    /// For a server, whose log is read by others than those whose text it holds.
    pub fn start_discreetly(self) {
        self.start();
        panic::set_hook(Box::new(|panic| {
            tracing::error!("panicked at {}", panic.location().map(ToString::to_string).unwrap_or_default());
            tracing::debug!("{}", panic.payload_as_str().unwrap_or_default());
        }));
    }
}
