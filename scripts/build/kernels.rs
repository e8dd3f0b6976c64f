//! Compiles each `.cu` file once for each sample type, which keeps small what one image has to load.
//!
//! These comments in a file change how it is compiled:
//!
//! - `// @samples u8 u16` lists its sample types, which are all four by default.
//! - `// @ptx 80` lists the compute capabilities that it has code for, which is 75 by default.
//! - `// @unfused` rounds each product before it is added, so that the results are the CPU's to the last bit.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, thread};

use crate::system::{find, read, read_text, run, write};
use crate::toolchain::Nvcc;

#[derive(Hash)]
struct Module {
    source: PathBuf,
    /// Its path under `kernels/`, without the extension.
    name: String,
    sample: String,
    ptx_archs: Vec<u32>,
    is_unfused: bool,
}

fn modules_of(source: &Path) -> Vec<Module> {
    let text = read_text(source);
    let setting = |name: &str| text.lines().find_map(|line| line.strip_prefix("// @")?.strip_prefix(name));
    let archs = setting("ptx").unwrap_or("75").split_whitespace();
    let name = source.strip_prefix("kernels").expect("it was found there").with_extension("");
    let module = |sample: &str| Module {
        source: source.into(),
        name: name.to_string_lossy().replace('\\', "/"),
        sample: sample.into(),
        ptx_archs: archs.clone().map(|arch| arch.parse().expect("@ptx lists numbers")).collect(),
        is_unfused: setting("unfused").is_some(),
    };
    setting("samples").unwrap_or("u8 u16 f16 f32").split_whitespace().map(module).collect()
}

/// Returns the rows of the table of embedded code.
pub fn compile_all(nvcc: &Nvcc, gpus: &[u32], out: &Path) -> String {
    let sources = find("kernels", ".cu");
    let queue = Mutex::new(sources.iter().flat_map(|source| modules_of(source)));
    let rows = Mutex::new(Vec::new());
    let jobs = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok()).unwrap_or(1);
    thread::scope(|scope| {
        for _ in 0..jobs {
            scope.spawn(|| {
                let next = || queue.lock().unwrap().next();
                while let Some(module) = next() {
                    let own = compile_if_changed(nvcc, out, &module, gpus);
                    rows.lock().unwrap().push(own);
                }
            });
        }
    });
    let mut rows = rows.into_inner().unwrap();
    rows.sort();
    rows.concat()
}

/// Hashes a source file and all of our headers that it includes.
fn hash_with_headers(source: &Path, out: &Path, hasher: &mut DefaultHasher) {
    let text = read_text(source);
    // Comments do not change the code, and the ones that change how it is compiled are hashed apart.
    for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
        line.hash(hasher);
        if let Some(header) = line.strip_prefix("#include \"").and_then(|rest| rest.strip_suffix('"')) {
            let folder = if header.ends_with("abi.h") { out } else { Path::new("kernels") };
            hash_with_headers(&folder.join(header), out, hasher);
        }
    }
}

fn compile_if_changed(nvcc: &Nvcc, out: &Path, module: &Module, gpus: &[u32]) -> String {
    let mut inputs = DefaultHasher::new();
    (&nvcc.version, gpus, module, include_str!("kernels.rs")).hash(&mut inputs);
    hash_with_headers(&module.source, out, &mut inputs);
    let stamp = format!("// {:x}\n", inputs.finish());
    let stem = out.join(format!("{}_{}", module.name.replace('/', "_"), module.sample));
    let record = stem.with_extension("rs");
    if let Some(rows) = fs::read_to_string(&record).unwrap_or_default().strip_prefix(&stamp) {
        return rows.to_owned();
    }
    _ = fs::remove_file(&record);
    let rows = compile(nvcc, out, module, gpus, &stem);
    write(&record, stamp + &rows);
    rows
}

/// Makes files whose names start with `stem`, and returns their rows of the table.
fn compile(nvcc: &Nvcc, out: &Path, module: &Module, gpus: &[u32], stem: &Path) -> String {
    let mut rows = String::new();
    let ptx = |arch: u32| stem.with_extension(format!("{arch}.ptx"));
    for &arch in &module.ptx_archs {
        run(nvcc
            .command()
            .args(["-ptx", "-std=c++17", &format!("-arch=compute_{arch}")])
            .arg(format!("-DSAMPLE_TYPE={}", module.sample))
            .args(module.is_unfused.then_some("--fmad=false"))
            .args([
                Path::new("-Ikernels"),
                Path::new("-I"),
                out,
                &module.source,
                Path::new("-o"),
                &ptx(arch),
            ]));
        rows += &embed(module, &ptx(arch), arch, true);
    }
    for &gpu in gpus {
        let Some(&arch) = module.ptx_archs.iter().rfind(|&&arch| arch <= gpu) else { continue };
        let cubin = stem.with_extension(format!("{gpu}.cubin"));
        run(nvcc
            .command()
            .args(["-cubin", &format!("-arch=sm_{gpu}"), "-Xptxas=--warn-on-spills"])
            .args(against_spills(&module.name, gpu))
            .args([&ptx(arch), Path::new("-o"), &cubin]));
        rows += &embed(module, &cubin, gpu, false);
    }
    rows
}

/// Compresses a compiled file, and returns its row of the table.
fn embed(Module { name, sample, .. }: &Module, code: &Path, arch: u32, is_ptx: bool) -> String {
    let packed = format!("{}.z", code.display());
    write(Path::new(&packed), miniz_oxide::deflate::compress_to_vec_zlib(&read(code), 6));
    format!(
        "Embedded {{ file: {name:?}, sample: {sample:?}, arch: {arch}, is_ptx: {is_ptx}, \
         zlib: include_bytes!({packed:?}) }},\n"
    )
}

/// Returns the option without which a kernel of this file would spill registers on this GPU.
fn against_spills(file: &str, gpu: u32) -> Option<&'static str> {
    match (file, gpu) {
        ("convolution/mma", 80) => Some("-Xptxas=--register-usage-level=3"),
        // This GPU's shared memory holds only four blocks of the kernels that ask for six.
        ("codec/zlib/deflate" | "codec/png/filter", 120) => {
            Some("-Xptxas=--override-directive-values,--minnctapersm=4")
        }
        _ => None,
    }
}
