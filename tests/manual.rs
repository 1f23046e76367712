//! The README and the manual: their commands work, their links lead somewhere, and their figures are the recorded ones.
#![cfg(unix)]

mod support;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use support::data::is_private;
use support::nats::Nats;
use support::postgres::Postgres;
use support::{Folder, Process, Server, proofhouse, unless_missing};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// These build, install, or need a GPU or another machine.
const NOT_RUN: [&str; 5] = ["cargo", ".ci/run", "hardware/gpu-check", "ssh", "scp"];

const DATABASE: &str = "postgres://proofhouse@database.example/proofhouse";

fn pages() -> Vec<(PathBuf, String)> {
    let files = ["", "docs", "hardware", "hardware/profiles"].map(|folder| Path::new(ROOT).join(folder).read_dir());
    let pages = files.into_iter().flatten().flatten().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn manual_page(name: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join("docs").join(name)).unwrap()
}

/// The cells of each row of each table, without their padding.
fn table_rows(page: &str) -> Vec<Vec<&str>> {
    let rows = page.lines().filter(|line| line.starts_with('|'));
    rows.map(|row| row.split('|').map(|cell| cell.trim_matches([' ', '-'])).collect()).collect()
}

/// The text of each fenced block in this language.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// The page's shell commands. One continues on the next line after a backslash, or while a quotation is open.
fn commands(page: &str) -> Vec<String> {
    let mut commands: Vec<String> = Vec::new();
    for line in blocks(page, "sh").into_iter().flat_map(str::lines) {
        let line = format!(" {line}").split(" # ").next().unwrap().trim().to_owned();
        match commands.last_mut() {
            Some(open) if open.ends_with('\\') || open.matches('\'').count() % 2 == 1 => *open += &format!("\n{line}"),
            _ if line.is_empty() => {}
            _ => commands.push(line),
        }
    }
    commands
}

/// Someone who follows one page from the top, in a new folder. Servers get free ports on loopback.
struct Reader {
    workers: Vec<Process>,
    server: Option<Server>,
    nats: Option<Nats>,
    postgres: Option<Postgres>,
    folder: Folder,
}

impl Reader {
    fn new() -> Self {
        let folder = Folder::new();
        for name in ["hardware", "proto"] {
            std::os::unix::fs::symlink(Path::new(ROOT).join(name), folder.0.path().join(name)).unwrap();
        }
        Self { workers: Vec::new(), server: None, nats: None, postgres: None, folder }
    }

    fn localized(&mut self, text: &str) -> String {
        let mut text = text.replace("prover.example", "127.0.0.1");
        if let Some(nats) = &self.nats {
            text = text.replace(":4222", &format!(":{}", nats.port));
        }
        if text.contains("127.0.0.1:7420") {
            let address = &self.server.get_or_insert_with(|| Server::start(&[])).address;
            text = text.replace("127.0.0.1:7420", address).replace("127.0.0.1:7421", address);
        }
        text
    }

    /// `None` if a program is missing, so that the rest of the page cannot be followed.
    fn follow(&mut self, command: &str) -> Option<()> {
        let mut command = self.localized(&command.replace(" --listen 0.0.0.0:7420", ""));
        if command.contains(DATABASE) {
            if command.contains("migrate") {
                self.folder.serve(&[]).stop();
            }
            self.folder.write("password", "any");
            let postgres = self.postgres.insert(Postgres::start()?);
            // A shell would take `&` for its own.
            let socket = postgres.folder.path().to_str().unwrap().replace('/', "%2F");
            command = command.replace(DATABASE, &format!("postgres://postgres@{socket}/postgres"));
        }
        let words = Vec::from_iter(command.split_whitespace().filter(|&word| word != "\\"));
        let mut daemon = proofhouse();
        daemon.current_dir(&self.folder.0).args(&words[1..]);
        match words[..] {
            [program, ..] if NOT_RUN.contains(&program) => {}
            ["nats-server", ..] => {
                assert!(command.contains("--addr 127.0.0.1"), "{command} would listen on every interface");
                let mut nats = Command::new("nats-server");
                nats.current_dir(&self.folder.0).args(&words[1..]).args(["--port", "-1"]);
                let nats = self.nats.insert(unless_missing("nats-server", Nats::run(&mut nats))?);
                let stranger =
                    format!("serve --data-dir /dev/null/data --nats-ca proofhouse.crt --nats 127.0.0.1:{}", nats.port);
                self.folder.run(&stranger).fails(2, "authorization violation");
            }
            ["proofhouse", "serve", ..] => self.server = Some(Server::run(daemon.args(["--listen", "127.0.0.1:0"]))),
            ["proofhouse", "worker", ..] => {
                let mut worker = Process(daemon.stderr(Stdio::piped()).spawn().unwrap());
                let mut log = BufReader::new(worker.0.stderr.as_mut().unwrap()).lines().map_while(Result::ok);
                assert!(log.any(|line| line.contains("INFO")), "{command}");
                self.workers.push(worker);
            }
            // Another test runs every workload. Pinning the CPU keeps an unusable GPU from stopping this run.
            ["proofhouse", "bench", option, ..] if option.starts_with("--") && !words.contains(&"--only") => {
                self.run("sh", &format!("{command} --only chain-alone --backend portable"));
            }
            ["proofhouse" | "(umask" | "mkdir", ..] => self.run("sh", &command),
            [program, ..] => {
                unless_missing(program, Command::new(program).arg("--help").output())?;
                self.run("sh", &command);
            }
            [] => unreachable!("empty lines are dropped"),
        }
        Some(())
    }

    fn run(&self, interpreter: &str, script: &str) {
        let ours = Path::new(env!("CARGO_BIN_EXE_proofhouse")).parent().unwrap();
        let path = format!("{}:{}", ours.display(), env::var("PATH").unwrap());
        let mut command = Command::new(interpreter);
        command.args(["-c", script]).current_dir(&self.folder.0).env("PATH", path).env("PYTHONDONTWRITEBYTECODE", "1");
        let output = command.output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn every_command_works() {
    let mut followed = 0;
    for (_, page) in pages() {
        let mut reader = Reader::new();
        followed += commands(&page).iter().map_while(|command| reader.follow(command)).count();
        for file in walkdir::WalkDir::new(&reader.folder.0).into_iter().flatten() {
            let is_secret =
                ["token", ".key", ".conf", ".sqlite"].iter().any(|end| file.path().to_string_lossy().ends_with(end));
            assert!(!is_secret || is_private(file.path()), "others can read {}", file.path().display());
        }
    }
    assert!(followed > 30, "only {followed} commands were found");
}

#[test]
fn the_python_examples_work() {
    let imported = Command::new("python3").args(["-c", "import grpc, grpc_tools"]).output();
    let imported = imported.and_then(|it| it.status.success().then_some(()).ok_or(std::io::ErrorKind::NotFound.into()));
    let Some(()) = unless_missing("python3 with grpcio-tools", imported) else { return };
    let page = manual_page("api.md");
    let mut reader = Reader::new();
    let script = reader.localized(blocks(&page, "python")[0]);
    reader.run("python3", &script);

    reader.follow("proofhouse grant validator-1 --hosts prover.example --out validator-1.token");
    reader.follow("proofhouse serve --data-dir data");
    let plain = script.lines().find(|line| line.contains("insecure_channel")).unwrap();
    let script = script.replace(plain, &reader.localized(blocks(&page, "python")[1]));
    reader.run("python3", &script);
}

#[test]
fn the_manuals_figures_are_those_that_its_commands_print() {
    let scheduler = manual_page("scheduler.md");
    let (_, scheduler_results) = scheduler.split_once("## Simulated results").unwrap();
    let page = manual_page("performance.md") + scheduler_results;
    let reader = Reader::new();
    let mut printed = String::new();
    for command in commands(&page).iter().filter(|command| command.contains("hardware/profiles/")) {
        printed += &reader.folder.run(command.strip_prefix("proofhouse ").unwrap()).ok();
    }
    let stated = table_rows(&page);
    let printed = table_rows(&printed);
    assert!(stated.len() > 50);
    for row in &stated {
        assert!(printed.contains(row), "{row:?}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().replace(' ', "-").to_lowercase()
    };
    for (path, page) in pages() {
        let prose = page.split('`').step_by(2).collect::<String>();
        for link in
            prose.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            let leads =
                if heading.is_empty() { target.exists() } else { fs::read_to_string(target).is_ok_and(has_heading) };
            assert!(leads, "{link} in {}", path.display());
        }
    }
}

#[test]
fn the_readme_links_to_every_page_of_the_manual() {
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    for (path, _) in pages() {
        let name = path.strip_prefix(ROOT).unwrap();
        if name.starts_with("docs") {
            assert!(readme.contains(&format!("]({})", name.display())), "{}", name.display());
        }
    }
}

#[test]
fn completions_and_man_pages_know_every_command() {
    let folder = Folder::new();
    assert!(folder.run("completions bash").ok().contains("--price-per-hour"));
    folder.run("man pages").ok();
    assert!(String::from_utf8(folder.read("pages/proofhouse-store-prove.1")).unwrap().contains("deadline"));
}
