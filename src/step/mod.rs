//! What an operation is, and what it is given to plan and to run with.

pub mod bench;
pub mod checks;
pub mod example;
pub mod frame;
pub mod operation;
pub mod part;
pub mod plan;
pub mod planning;
pub mod role;
pub mod session;
pub mod stage;
