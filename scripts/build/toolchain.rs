//! Chooses the CUDA compiler, its host compiler and the GPUs to compile for, to suit this machine.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::system::{run, setting, write};

/// Machine code also runs on later GPUs of its generation: sm_80 on sm_86 and sm_89.
const RELEASE_GPUS: [u32; 5] = [75, 80, 90, 100, 120];
const OLDEST_GPU: u32 = 75;
const OLDEST_CUDA: u32 = 12;

/// What the machine that builds says about its own driver and GPUs. It may have neither.
#[derive(Default)]
pub struct Machine {
    /// The newest major version of CUDA whose code the driver loads.
    newest_cuda: Option<u32>,
    gpus: Vec<u32>,
}

impl Machine {
    pub fn ask() -> Self {
        let query = ["--query-gpu=driver_version,compute_cap", "--format=csv,noheader"];
        let mut machine = Self::default();
        let Ok(output) = Command::new("nvidia-smi").args(query).output() else { return machine };
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            let Some((driver, capability)) = line.split_once(", ") else { continue };
            machine.newest_cuda = match leading_number(driver) {
                Some(580..) => Some(13),
                Some(525..) => Some(12),
                Some(_) => Some(11),
                None => None,
            };
            machine.gpus.extend(capability.trim().replace('.', "").parse::<u32>());
        }
        machine.gpus.sort_unstable();
        machine.gpus.dedup();
        machine
    }

    fn runs(&self, nvcc: &Nvcc) -> bool {
        self.newest_cuda.is_none_or(|newest| nvcc.major <= newest)
    }
}

fn leading_number(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}

pub struct Nvcc {
    path: PathBuf,
    pub version: String,
    pub major: u32,
    host_compiler: String,
}

impl Nvcc {
    /// Finds the first compiler whose code the driver loads, or else the first that is new enough.
    pub fn find(machine: &Machine, out: &Path) -> Option<Self> {
        let mut nvcc = match setting("NVCC") {
            Some(named) if named == "none" => return None,
            Some(named) => Self::at(named.into()),
            None => Self::search(machine)?,
        };
        if !machine.runs(&nvcc) {
            println!(
                "cargo::warning=this machine's driver cannot load code from {} (CUDA {}); \
                 run scripts/install-nvcc and build again",
                nvcc.path.display(),
                nvcc.major
            );
        }
        nvcc.choose_host_compiler(out);
        Some(nvcc)
    }

    fn at(path: PathBuf) -> Self {
        let version = run(Command::new(&path).arg("--version"));
        let major = version.split("release ").nth(1).and_then(leading_number);
        let major = major.expect("nvcc --version names its release");
        Self { path, version, major, host_compiler: String::new() }
    }

    fn search(machine: &Machine) -> Option<Self> {
        let homes = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(setting);
        let mut folders: Vec<PathBuf> = homes.map(|home| Path::new(&home).join("bin")).collect();
        folders.extend(env::var_os("PATH").iter().flat_map(env::split_paths));
        folders.extend(["/usr/local/cuda/bin", "/opt/cuda/bin", "/usr/lib/cuda/bin"].map(PathBuf::from));
        let home = env::home_dir().map(|home| home.join(".local/share"));
        let mut installed = Vec::new();
        if let Some(data) = setting("XDG_DATA_HOME").map(PathBuf::from).or(home) {
            installed
                .extend(["gpublur/cuda/nvidia/cu13/bin", "gpublur/cuda12/bin"].map(|bin| data.join(bin)));
        }

        let name = format!("nvcc{}", env::consts::EXE_SUFFIX);
        let watch = |path: &Path| println!("cargo::rerun-if-changed={}", path.display());
        let mut too_new = None;
        for path in folders.iter().chain(&installed).map(|folder| folder.join(&name)) {
            if !path.is_file() {
                continue;
            }
            let nvcc = Self::at(path);
            if nvcc.major < OLDEST_CUDA {
                continue;
            }
            if machine.runs(&nvcc) {
                watch(&nvcc.path);
                return Some(nvcc);
            }
            too_new.get_or_insert(nvcc);
        }
        // Cargo reruns this script for as long as a watched file is missing, so the first build
        // after scripts/install-nvcc picks the compiler up.
        installed.iter().for_each(|folder| watch(&folder.join(&name)));
        too_new
    }

    /// Each nvcc refuses a g++ newer than it knows, so an older one is taken if it is installed.
    fn choose_host_compiler(&mut self, out: &Path) {
        let source = out.join("empty.cu");
        write(&source, "");
        let candidates = match setting("NVCC_CCBIN") {
            Some(named) => vec![named],
            None => ["g++", "g++-14", "g++-13", "g++-12", "g++-11"].map(String::from).into(),
        };
        let mut first_refusal = None;
        for candidate in candidates {
            self.host_compiler = candidate;
            let mut trial = self.command();
            trial.arg("-ptx").arg(&source).arg("-o").arg(out.join("empty.ptx"));
            let output = trial.output().unwrap_or_else(|error| panic!("cannot run {trial:?}: {error}"));
            if output.status.success() {
                return;
            }
            first_refusal.get_or_insert(output.stderr);
        }
        panic!(
            "{} (CUDA {}) found no C++ compiler that it accepts. Install g++, or an older one such as \
             g++-12, or name one in NVCC_CCBIN. NVCC=none builds for the CPU only.\n{}",
            self.path.display(),
            self.major,
            String::from_utf8_lossy(&first_refusal.unwrap_or_default())
        );
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        // With _GNU_SOURCE, newer C libraries declare sinpi and rsqrt, which clash with CUDA's own.
        command.args(["-ccbin", &self.host_compiler, "-U_GNU_SOURCE", "-D_DEFAULT_SOURCE"]);
        command
    }

    /// The GPUs to embed machine code for. Every other GPU compiles the PTX when it first runs.
    pub fn gpus(&self, machine: &Machine) -> Vec<u32> {
        let known = run(Command::new(&self.path).arg("--list-gpu-code"));
        let is_known =
            |&gpu: &u32| gpu >= OLDEST_GPU && known.lines().any(|line| line == format!("sm_{gpu}"));
        let listed = match setting("GPUBLUR_CUDA_ARCHS").as_deref() {
            None => return machine.gpus.iter().copied().filter(is_known).collect(),
            Some("all") => RELEASE_GPUS.into(),
            Some(list) => parse_gpus(list),
        };
        if let Some(gpu) = listed.iter().find(|gpu| !is_known(gpu)) {
            panic!(
                "GPUBLUR_CUDA_ARCHS asks for sm_{gpu}, which {} cannot compile for; run scripts/install-nvcc, or leave it out",
                self.path.display()
            );
        }
        listed
    }
}

fn parse_gpus(list: &str) -> Vec<u32> {
    let names = list.split([',', ' ']).filter(|name| !name.is_empty() && *name != "none");
    names
        .map(|name| match name.trim_start_matches("sm_").parse() {
            Ok(gpu @ OLDEST_GPU..) => gpu,
            _ => panic!("GPUBLUR_CUDA_ARCHS: {name} is not all, none or a number like 75 or 90"),
        })
        .collect()
}
