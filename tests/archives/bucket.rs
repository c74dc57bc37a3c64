//! Against SeaweedFS, on loopback. `weed` must be on the path.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use super::{Background, archive, fleet, free_ports, results, wait_until};
use crate::support::{Outcome, Workspace};

const KEY: &str = "AKIATESTKEYOFSENSIFT";
const SECRET: &str = "secret-that-must-stay-unseen";

struct Storage {
    _server: Background,
    filer: u16,
    s3: u16,
}

impl Storage {
    fn start(workspace: &Workspace) -> Self {
        let credentials = format!(r#"[{{"accessKey": "{KEY}", "secretKey": "{SECRET}"}}]"#);
        let identities = format!(
            r#"{{"identities": [{{"name": "test", "credentials": {credentials}, "actions": ["Admin", "Read", "List"]}}]}}"#
        );
        workspace.write("storage/s3.json", identities);
        let (mut weed, ports) = (Command::new("weed"), free_ports::<8>());
        weed.args(
            "server -s3 -dir=. -ip=127.0.0.1 -s3.config=s3.json -s3.port.iceberg=0 -master.peers=none".split(' '),
        );
        weed.args(
            "-master.volumeSizeLimitMB=16 -volume.max=20 -filer.localSocket=f.sock -s3.localSocket=s.sock".split(' '),
        );
        for (part, ports) in ["master", "volume", "filer", "s3"].iter().zip(ports.chunks(2)) {
            weed.args([format!("-{part}.port={}", ports[0]), format!("-{part}.port.grpc={}", ports[1])]);
        }
        Self {
            _server: Background::listening(weed.current_dir(workspace.path("storage")), ports[6]),
            filer: ports[4],
            s3: ports[6],
        }
    }

    fn put(&self, key: &str, bytes: &[u8]) {
        wait_until("the file is stored", || {
            let (mut filer, mut answer) = (TcpStream::connect(("127.0.0.1", self.filer)).unwrap(), String::new());
            let head = format!("PUT /buckets/{key} HTTP/1.0\r\nContent-Length: {}\r\n\r\n", bytes.len());
            let sent =
                filer.write_all(&[head.as_bytes(), bytes].concat()).and_then(|()| filer.read_to_string(&mut answer));
            sent.is_ok() && answer.contains(" 201 ")
        });
    }

    fn call(&self, workspace: &Workspace, line: &str, secret: &str) -> Outcome {
        let mut command = workspace.command(&line.split(' ').collect::<Vec<_>>());
        command.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", self.s3));
        let output = command.env("AWS_ACCESS_KEY_ID", KEY).env("AWS_SECRET_ACCESS_KEY", secret).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!([KEY, secret].iter().all(|it| !stdout.contains(it) && !stderr.contains(it)), "{stdout}{stderr}");
        Outcome { status: output.status.code(), stdout, stderr }
    }
}

#[test]
#[ignore = "needs SeaweedFS"]
fn an_archive_in_a_bucket_ranks_as_on_disk_and_its_credentials_stay_unseen() {
    let workspace = archive(&fleet(6, 10_000), 7, "parquet");
    let (storage, question) = (Storage::start(&workspace), "--target y --unit unit --method sift,eventtracker");
    let file = |part: usize| std::fs::read(workspace.path(&format!("logs/part-{part}.parquet"))).unwrap();
    (0..7).for_each(|part| storage.put(&format!("plant/logs/site=north/part-{part}.parquet"), &file(part)));
    storage.put("plant/logs/_SUCCESS", b"done");
    storage.put("plant/logs/site=south/part-0.parquet", b"cut short");
    let local = results(&workspace, &format!("rank logs {question}"), &["ranking"]);

    for (path, memory) in [("logs/site=north", "1GB"), ("logs/*north/part-*.parquet", "6MB")] {
        storage
            .call(&workspace, &format!("rank s3://plant/{path} {question} --memory {memory} --out out"), SECRET)
            .succeeds();
        assert!(workspace.table("ranking").timeless() == local[0], "{path}");
        assert!(workspace.read("out/run.json").contains("s3://plant/logs/site=north/part-6.parquet"));
        for saved in
            workspace.path("out").read_dir().unwrap().map(|entry| entry.unwrap().path()).chain(workspace.cache_files())
        {
            let text = String::from_utf8_lossy(&std::fs::read(&saved).unwrap()).into_owned();
            assert!(!text.contains(KEY) && !text.contains(SECRET), "{saved:?}");
        }
    }
    let rank = |path: &str, secret| storage.call(&workspace, &format!("rank s3://{path} {question}"), secret);
    rank("plant/logs", SECRET).fails(1, &["s3://plant/logs/site=south/part-0.parquet", "cut short"]);
    rank("plant/logs", "a-wrong-secret").fails(2, &["s3://plant/logs", "refused access"]);
    rank("plant/nothing", SECRET).fails(2, &["no Parquet file at s3://plant/nothing"]);
    rank(&format!("{KEY}:{SECRET}@plant/logs"), SECRET).fails(2, &["give credentials in"]);
}
