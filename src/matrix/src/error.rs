/// Why a computation gave no result.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// Bad data or settings; the text names the cause.
    #[error("{0}")]
    Invalid(String),
    #[error("the computation was interrupted")]
    Interrupted,
    #[error("there is not enough memory: the next step needs {} MB more", .0 >> 20)]
    OutOfMemory(usize),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
