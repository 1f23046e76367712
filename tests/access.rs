//! Who a server lets in.

mod support;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use proofhouse_bench::Workload;
use proofhouse_proto::v1;
use prost::Message;
use support::{Folder, Server};
use tonic::Code;
use tonic::codegen::http::Request;

const RIGHTS: [&str; 6] = ["verify", "streams", "submit", "subscribe", "monitor", "administer"];
const PAGES: [&str; 7] =
    ["/", "/metrics", "/status/now", "/status/job/a/b", "/status/page.css", "/status/page.js", "/status/chart.js"];

fn serve(folder: &Folder) -> Server {
    Server::start(&["--config", folder.0.path().join("proofhouse.toml").to_str().unwrap()])
}

/// The status that a call with no message is refused with from its head alone, if it is.
async fn refusal(server: &Server, path: &str, token: Option<&str>) -> Option<Code> {
    let (mut client, connection) =
        h2::client::handshake(tokio::net::TcpStream::connect(&server.address).await.unwrap()).await.unwrap();
    tokio::spawn(connection);
    let call = Request::post(format!("http://{}{path}", server.address)).header("content-type", "application/grpc");
    let call = token.into_iter().fold(call, |call, token| call.header("authorization", format!("Bearer {token}")));
    let response = client.send_request(call.body(()).unwrap(), true).unwrap().0.await.unwrap();
    let code = tonic::Status::from_header_map(response.headers()).map(|status| status.code());
    code.filter(|code| matches!(code, Code::Unauthenticated | Code::PermissionDenied))
}

#[tokio::test]
async fn every_call_needs_a_known_token_with_its_right() {
    let folder = Folder::new();
    let tokens = RIGHTS.map(|right| folder.run(&format!("grant {right} --rights {right}")).ok().trim().to_owned());
    assert!(!String::from_utf8(folder.read("proofhouse.toml")).unwrap().contains(&tokens[0]));
    let server = serve(&folder);
    let files = prost_types::FileDescriptorSet::decode(proofhouse_proto::DESCRIPTORS).unwrap().file;
    let services = files.iter().flat_map(|file| &file.service);
    let calls: Vec<_> =
        services.flat_map(|service| service.method.iter().map(|method| (service.name(), method.name()))).collect();
    assert_eq!(calls.len(), 20);
    for (service, method) in calls {
        let allowed: &[_] = match (service, method) {
            ("VerifyService" | "DataService", _) => &["verify"],
            ("StreamService", _) => &["streams"],
            (_, "SubmitJob" | "UploadJob") => &["submit"],
            _ if method.contains("Job") => &["submit", "administer"],
            (_, "ListFeeds") => &["subscribe", "administer"],
            (_, "ListWorkers") => &["monitor", "administer"],
            (_, "GetBundle") => &["subscribe", "submit"],
            _ => &["subscribe"],
        };
        let path = format!("/proofhouse.v1.{service}/{method}");
        for stranger in [None, Some("ph_wrong"), Some("")] {
            assert_eq!(refusal(&server, &path, stranger).await, Some(Code::Unauthenticated), "{path}");
        }
        for (right, token) in RIGHTS.iter().zip(&tokens) {
            let expected = (!allowed.contains(right)).then_some(Code::PermissionDenied);
            assert_eq!(refusal(&server, &path, Some(token)).await, expected, "{path} for {right}");
        }
    }
    for (path, expected) in [
        ("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", Some(Code::Unauthenticated)),
        ("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", Some(Code::Unauthenticated)),
        ("/grpc.health.v1.Health/Check", None),
    ] {
        assert_eq!(refusal(&server, path, None).await, expected, "{path}");
    }
    let status = |path: &str, authorization: &str| {
        server.ask(&format!("GET {path}"), &format!("host: localhost\r\nauthorization: {authorization}\r\n")).status
    };
    assert_eq!(server.get("/readyz").status, 200);
    // Served as a page, a call would stay open after its client was revoked.
    assert_eq!(status("/proofhouse.v1.VerifyService/VerifyStream", &format!("Bearer {}", tokens[0])), 403);
    for path in PAGES {
        assert_eq!(
            [server.get(path).status, status(path, "Bearer ph_wrong"), status(path, "Basic !")],
            [401; 3],
            "{path}"
        );
        for (right, token) in RIGHTS.iter().zip(&tokens) {
            for authorization in [format!("Bearer {token}"), basic(token)] {
                let is_let_in = ![401, 403].contains(&status(path, &authorization));
                assert_eq!(is_let_in, ["monitor", "administer"].contains(right), "{path} for {right}");
            }
        }
    }
    // A browser would send a password on behalf of any site.
    let headers = format!(
        "host: localhost\r\ncontent-type: application/grpc\r\ncontent-length: 0\r\nauthorization: {}\r\n",
        basic(&tokens[0])
    );
    assert!(server.ask("POST /proofhouse.v1.VerifyService/GetInfo", &headers).head.contains("grpc-status: 16"));
}

fn basic(token: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("anyone:{token}")))
}

#[test]
fn on_loopback_other_sites_pages_get_nothing() {
    let server = Server::start(&[]);
    let status = |start: &str, host: &str| server.ask(start, &format!("host: {host}\r\ncontent-length: 0\r\n")).status;
    for get in PAGES.map(|path| format!("GET {path}")) {
        for host in ["localhost", "LOCALHOST:7420", "127.0.0.1:1", "[::1]:7420"] {
            assert_ne!(status(&get, host), 403, "{get} at {host}");
        }
        for host in ["rebound.example", "localhost.example", "127.0.0.1.example:7420", "localhost@rebound.example", ""]
        {
            assert_eq!(status(&get, host), 403, "{get} at {host}");
        }
    }
    assert_eq!(status("GET /readyz", "balancer.example"), 200);
    let call = "POST /proofhouse.v1.ProveService/ListJobs";
    assert_eq!(status(call, "localhost"), 403);
    let rebound = server.ask(call, "host: rebound.example\r\ncontent-type: application/grpc\r\ncontent-length: 0\r\n");
    assert!(rebound.head.contains("grpc-status: 7"));
}

#[test]
fn over_tls_a_client_has_its_own_feeds_and_sees_its_own_jobs() {
    let folder = Folder::new();
    for (name, options) in
        [("a", "--hosts 127.0.0.1 --feeds mine"), ("b", "--quota 1MiB"), ("operator", "--rights administer")]
    {
        folder.write(name, folder.run(&format!("grant {name} {options}")).ok());
    }
    folder.write("checks", serde_json::to_string(&v1::Check::from(&Workload::new(1).chain(9))).unwrap());
    let server = serve(&folder);
    let run = |client: &str, command: &str| {
        folder.run(&format!("{command} --server https://{} --ca proofhouse.crt --token-file {client}", server.address))
    };
    run("a", "prove checks --out refused --feed theirs").fails(2, "theirs");
    run("a", "prove checks --out bundle --feed mine").ok();
    let listed = |client| run(client, "job list --json").json();
    assert_eq!(["a", "b", "operator"].map(|client| listed(client).len()), [1, 0, 1]);
    let id = listed("a")[0]["job_id"].as_str().unwrap().to_owned();
    run("b", &format!("job show {id}")).fails(2, "no job");
    run("b", &format!("job explain {id}")).fails(2, "no job");
    run("b", &format!("job cancel {id} --client a")).fails(2, "administer");
    assert!(run("operator", &format!("job watch {id} --client a")).ok().contains("bundle 1"));
    for (scheme, option, cause) in [
        ("http", "--token-file a", "https://"),
        ("https", "--token-file a", "--ca"),
        ("https", "--ca proofhouse.key", "no certificate"),
    ] {
        folder.run(&format!("job list --server {scheme}://{} {option}", server.address)).fails(2, cause);
    }

    // With a client CA, a token alone is not enough.
    folder.run("grant c --config other.toml --hosts client").ok();
    let config = String::from_utf8(folder.read("proofhouse.toml")).unwrap();
    folder.write("proofhouse.toml", config.replace("[tls]", "[tls]\nclient-ca = 'other.crt'"));
    let server = serve(&folder);
    let list = format!("job list --server https://{} --ca proofhouse.crt --token-file a", server.address);
    assert_eq!(folder.run(&list).status, 2);
    folder.run(&format!("{list} --certificate other.crt --key other.key")).ok();
}

#[test]
fn a_certificate_is_made_anew_only_once_the_old_one_is_deleted() {
    let folder = Folder::new();
    folder.run("grant a --hosts old.example").ok();
    folder.run("grant b --hosts 127.0.0.1").fails(2, "renew it with `certify`");
    ["proofhouse.crt", "proofhouse.key"]
        .iter()
        .for_each(|name| std::fs::remove_file(folder.0.path().join(name)).unwrap());
    folder.write("b", folder.run("grant b --hosts 127.0.0.1").ok());
    let server = serve(&folder);
    folder.run(&format!("job list --server https://{} --ca proofhouse.crt --token-file b", server.address)).ok();
}

#[test]
fn a_fault_in_the_configuration_is_named_by_its_key() {
    let folder = Folder::new();
    for (text, key) in [
        ("retention = 'soon'", "retention"),
        ("retention\u{a0}= '1d'", "a no-break space"),
        ("[limits]\nmax-jobs = '1MiB'", "limits.max-jobs"),
        ("[[client]]\nname = 'a'\nrights = ['all']", "client[0].rights"),
        ("[[client]]\nname = 'a'\nrights = []\ntoken = 'ph_secret'", "client[0].token"),
    ] {
        folder.write("config", text);
        let ran = folder.run("serve --config config --data-dir data --listen 127.0.0.1:0");
        assert!(!ran.err.contains("ph_secret"));
        ran.fails(2, key);
    }
}

#[tokio::test]
async fn health_checks_cannot_take_the_room_for_arriving_messages() {
    let server = Server::start(&["--max-message-bytes", "1MiB"]);
    let connection = tokio::net::TcpStream::connect(&server.address).await.unwrap();
    let (mut client, connection) = h2::client::handshake(connection).await.unwrap();
    tokio::spawn(connection);
    let call = Request::post(format!("http://{}/grpc.health.v1.Health/Check", server.address));
    let (response, mut body) =
        client.send_request(call.header("content-type", "application/grpc").body(()).unwrap(), false).unwrap();
    body.send_data([&[0][..], &(1_u32 << 20).to_be_bytes()].concat().into(), false).unwrap();
    let response =
        tokio::time::timeout(std::time::Duration::from_secs(10), response).await.expect("it waits for the message");
    assert_eq!(tonic::Status::from_header_map(response.unwrap().headers()).unwrap().code(), Code::OutOfRange);
}
