//! The macros and types with which constants, structs and kernels are declared once for both languages.

#![allow(dead_code, reason = "build.rs and the library each read a part of the tables")]

use std::marker::PhantomData;

pub const ALL_SAMPLES: &[&str] = &["u8", "u16", "f16", "f32"];
pub const BYTES: &[&str] = &["u8"];
/// The variants of a kernel that is not a template.
pub const ONE: &[[usize; 0]] = &[[]];
/// The compute capability of the oldest card that gpublur runs on, times ten.
pub const OLDEST_CARD: u32 = 75;

/// Data that may be copied to and from the card.
///
/// # Safety
/// The type must have the same layout in CUDA, and every bit pattern must be a valid value.
pub unsafe trait Plain: Copy + 'static {}

macro_rules! plain_numbers {
    ($($type:ty),*) => {$(
        // SAFETY: it is a number.
        unsafe impl Plain for $type {}
    )*};
}
plain_numbers!(u8, u16, i16, u32, i32, u64, f32, f64);

/// A struct's name, its size, and its fields' names and types.
pub type Layout = (&'static str, usize, &'static [(&'static str, &'static str)]);

/// A `.cu` file. It is compiled once for each sample type, which keeps small what one image has to load.
#[derive(Clone, Copy, Debug)]
pub struct KernelFile {
    /// Its path under `kernels/`, without the extension.
    pub path: &'static str,
    pub samples: &'static [&'static str],
    pub oldest_card: u32,
    /// Each product is rounded before it is added, so that the results are the CPU's to the last bit.
    pub is_unfused: bool,
}

impl KernelFile {
    pub const fn new(path: &'static str, samples: &'static [&'static str]) -> Self {
        Self { path, samples, oldest_card: OLDEST_CARD, is_unfused: false }
    }

    pub const fn since(self, oldest_card: u32) -> Self {
        Self { oldest_card, ..self }
    }

    pub const fn unfused(self) -> Self {
        Self { is_unfused: true, ..self }
    }
}

/// A kernel whose one parameter is an `Args`, and whose name holds `N` template arguments.
pub struct Kernel<Args, const N: usize> {
    pub file: &'static str,
    /// The name, with a `#` for each template argument.
    pub pattern: &'static str,
    pub variants: &'static [[usize; N]],
    pub arguments: PhantomData<Args>,
}

impl<Args, const N: usize> Kernel<Args, N> {
    pub fn name(&self, variant: [usize; N]) -> String {
        variant.iter().fold(self.pattern.to_owned(), |name, value| name.replacen('#', &value.to_string(), 1))
    }

    pub fn entries(&self) -> Vec<Entry> {
        let entry = |&variant| Entry { name: self.name(variant), argument_bytes: size_of::<Args>() };
        self.variants.iter().map(entry).collect()
    }
}

/// One entry point of a compiled file.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub name: String,
    pub argument_bytes: usize,
}

/// Counts the template arguments in a kernel's name.
pub const fn placeholders(pattern: &str) -> usize {
    let (mut count, mut index) = (0, 0);
    while index < pattern.len() {
        count += (pattern.as_bytes()[index] == b'#') as usize;
        index += 1;
    }
    count
}

macro_rules! shared_constants {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: usize = $value;)*
        #[allow(dead_code, reason = "build.rs reads it")]
        pub(super) const CONSTANTS: &[(&str, usize)] = &[$((stringify!($name), $name)),*];
    };
}

macro_rules! shared_structs {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$note:meta])* $field:ident: $type:ty,)* })*) => {
        $(
            $(#[$doc])* #[repr(C)] #[derive(Clone, Copy, Debug)]
            pub struct $name { $($(#[$note])* pub $field: $type,)* }
            // SAFETY: its fields are numbers, and the kernels' header is generated from it.
            unsafe impl Plain for $name {}
        )*
        #[allow(dead_code, reason = "build.rs reads it")]
        pub(super) const STRUCTS: &[Layout] = &[$((
            stringify!($name),
            size_of::<$name>(),
            &[$((stringify!($field), stringify!($type))),*],
        )),*];
    };
}

/// Declares a typed handle for each kernel, and lists the files for the build.
macro_rules! kernels {
    ($($file:expr => { $($handle:ident($pattern:literal, $args:ty, $variants:expr);)* })*) => {
        $($(pub const $handle: Kernel<$args, { placeholders($pattern) }> = Kernel {
            file: $file.path,
            pattern: $pattern,
            variants: $variants,
            arguments: std::marker::PhantomData,
        };)*)*

        pub(super) fn files() -> Vec<(KernelFile, Vec<Entry>)> {
            vec![$(($file, [$($handle.entries()),*].into_iter().flatten().collect())),*]
        }
    };
}

pub(super) use {kernels, shared_constants, shared_structs};
