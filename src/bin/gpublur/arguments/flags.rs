//! Words the library's errors and warnings with the command line's names for its settings.

use gpublur::{Message, Setting};

fn flag(setting: Setting) -> String {
    let value = setting.value().map(|value| format!(" {value}")).unwrap_or_default();
    format!("--{}{value}", setting.name().replace('_', "-"))
}

pub fn worded(message: &Message) -> String {
    message.spelled(flag)
}

/// Words an error and all its causes.
pub fn error_words(error: &anyhow::Error) -> String {
    let words = |cause: &(dyn std::error::Error + 'static)| match cause.downcast_ref::<gpublur::Error>() {
        Some(own) => worded(&own.message()),
        None => cause.to_string(),
    };
    error.chain().map(words).collect::<Vec<_>>().join(": ")
}
