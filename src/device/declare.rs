//! The macros with which an `abi.rs` declares its kernels and their arguments.
//!
//! `build.rs` makes a C header of each such file's `usize` constants and shared structs.

use std::marker::PhantomData;

/// The variants of a kernel that is not a template.
pub const ONE: &[[usize; 0]] = &[[]];

pub const BY_CHANNELS: &[[usize; 1]] = &[[1], [2], [3], [4]];

/// Pairs each number of channels with each of the values.
pub const fn by_channels_and<const N: usize, const PAIRS: usize>(values: [usize; N]) -> [[usize; 2]; PAIRS] {
    assert!(PAIRS == 4 * N);
    let mut pairs = [[0; 2]; PAIRS];
    let mut index = 0;
    while index < PAIRS {
        pairs[index] = [1 + index / N, values[index % N]];
        index += 1;
    }
    pairs
}

/// Data that may be copied to and from the GPU.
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

/// One entry of a launch's list, as `kernels/common/kernel.cuh` has it.
#[repr(C)]
pub struct Item<Args> {
    pub args: Args,
    pub blocks: u32,
}

/// A kernel that takes a list of `Args`, and whose name holds `N` template arguments.
pub struct KernelHandle<Args, const N: usize> {
    pub file: &'static str,
    /// The name, with a `#` for each template argument.
    pub pattern: &'static str,
    pub variants: &'static [[usize; N]],
    pub arguments: PhantomData<Args>,
}

impl<Args, const N: usize> KernelHandle<Args, N> {
    pub fn name(&self, variant: [usize; N]) -> String {
        variant.iter().fold(self.pattern.to_owned(), |name, value| name.replacen('#', &value.to_string(), 1))
    }

    #[cfg(test)]
    pub fn entries(&self) -> Vec<Entry> {
        // The header is made from the same struct, so this only guards against a handle of the wrong type.
        let argument_bytes = size_of::<Item<Args>>();
        let entry = |&variant| Entry { name: self.name(variant), argument_bytes };
        self.variants.iter().map(entry).collect()
    }
}

/// One entry point of a compiled file.
#[cfg(test)]
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub name: String,
    pub argument_bytes: usize,
}

/// Counts the template arguments in a kernel's name.
pub const fn placeholders(pattern: &str) -> usize {
    let mut count = 0;
    let mut index = 0;
    while index < pattern.len() {
        count += (pattern.as_bytes()[index] == b'#') as usize;
        index += 1;
    }
    count
}

macro_rules! shared_structs {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$note:meta])* $field:ident: $type:ty,)* })*) => {
        $(
            $(#[$doc])* #[repr(C)] #[derive(Clone, Copy, Debug)]
            pub struct $name { $($(#[$note])* pub $field: $type,)* }
            // SAFETY: its fields are numbers, and the kernels' header is generated from it.
            unsafe impl $crate::device::declare::Plain for $name {}
        )*
    };
}

/// Declares a typed handle for each kernel of some files under `kernels/`, and a test that they match.
macro_rules! kernels {
    ($($file:literal => { $($handle:ident($pattern:literal, $args:ty, $variants:expr);)* })*) => {
        $($(
            pub const $handle: $crate::device::declare::KernelHandle<
                $args,
                { $crate::device::declare::placeholders($pattern) },
            > = $crate::device::declare::KernelHandle {
                file: $file,
                pattern: $pattern,
                variants: $variants,
                arguments: std::marker::PhantomData,
            };
        )*)*

        #[test]
        #[cfg_attr(not(has_kernels), ignore = "needs a build with kernels")]
        fn the_handles_are_exactly_the_entry_points_of_the_ptx() {
            $($crate::device::cuda::embedded::assert_entries(
                $file,
                [$($handle.entries()),*].into_iter().flatten().collect(),
            );)*
        }
    };
}

pub(crate) use {kernels, shared_structs};
