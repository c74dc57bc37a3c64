//! `stream --mqtt`, against a Mosquitto that each test starts on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use rumqttc::{Client, Event, MqttOptions, Packet, QoS};

use super::{Running, timed_log, wait_until, with_lagged_run};
use crate::support::Workspace;

const PASSWORD: &str = "s3cret/word";

struct Broker {
    port: u16,
    folder: Workspace,
    running: Option<Running>,
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Broker {
    /// It is not started. It lets in only the user `plant`.
    fn new() -> Self {
        let (port, folder) = (free_port(), Workspace::new());
        let users = folder.path("users");
        assert!(
            Command::new("mosquitto_passwd")
                .args(["-c", "-b"])
                .arg(&users)
                .args(["plant", PASSWORD])
                .output()
                .unwrap()
                .status
                .success()
        );
        // Started as root, it would otherwise become a user who cannot read its files.
        let settings = format!("listener {port} 127.0.0.1\nuser root\npassword_file {}\n", users.display());
        folder.write("settings", settings);
        Self { port, folder, running: None }
    }

    fn start(&mut self) {
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        self.running = Some(Running::start(
            Command::new("mosquitto").env("PATH", path).arg("-c").arg(self.folder.path("settings")),
        ));
        wait_until("the broker", || TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }

    /// Returns once the broker has them all.
    fn publish(&self, messages: &[impl AsRef<str>]) {
        let mut options = MqttOptions::new("logger", "127.0.0.1", self.port);
        options.set_credentials("plant", PASSWORD).set_max_packet_size(1 << 20, 1 << 20);
        let (client, mut connection) = Client::new(options, messages.len());
        messages.iter().for_each(|it| client.publish("plant/pump", QoS::AtLeastOnce, false, it.as_ref()).unwrap());
        let acknowledgements =
            connection.iter().filter(|event| matches!(event.as_ref().unwrap(), Event::Incoming(Packet::PubAck(_))));
        assert_eq!(acknowledgements.take(messages.len()).count(), messages.len());
    }

    fn follow(&self, workspace: &Workspace, flags: &[&str]) -> Running {
        let address = format!("mqtt://plant@127.0.0.1:{}", self.port);
        let mut command = workspace.command(&["stream", "out", "--mqtt", &address, "--topic", "plant/#"]);
        Running::start(command.args(flags).env("SENSIFT_MQTT_PASSWORD", PASSWORD))
    }
}

#[test]
#[ignore = "needs Mosquitto"]
fn it_waits_for_the_broker_and_carries_on_after_losing_it() {
    let (workspace, mut broker) = (with_lagged_run(&timed_log(300, 1), ""), Broker::new());
    let input = workspace.read("log.csv");
    let (lines, stream): (Vec<&str>, _) = (input.lines().collect(), broker.follow(&workspace, &[]));
    stream.hear("No connection");
    broker.start();
    stream.hear("Subscribed");
    broker.publish(&lines[..150]);
    let mut written = stream.receive(150);

    broker.running = None;
    stream.hear("No connection");
    broker.start();
    stream.hear("Subscribed");
    broker.publish(&[lines[150..].join("\n")]);
    written += &stream.receive(151);
    assert_eq!(written, workspace.stream("stream out", &input).succeeds());
}

#[test]
#[ignore = "needs Mosquitto"]
fn a_lasting_session_gets_what_was_sent_while_it_was_away() {
    let (log, mut broker) = (timed_log(300, 1), Broker::new());
    let workspace = with_lagged_run(&log, "");
    let object = |row: usize| log.0.iter().map(|(name, values)| (name, values[row])).collect::<serde_json::Value>();
    let messages: Vec<String> = (0..300).map(|row| format!("{:#}", object(row))).collect();
    let flags = ["--client-id", "soft-sensor", "--checkpoint", "state", "--format", "csv"];
    broker.start();
    let first = broker.follow(&workspace, &flags);
    first.hear("Subscribed");
    broker.publish(&messages[..100]);
    let written = first.receive(101);
    assert_eq!(first.interrupt().status, Some(130));

    broker.publish(&messages[100..]);
    let rest = broker.follow(&workspace, &flags).receive(201);
    assert_eq!(
        written + rest.split_once('\n').unwrap().1,
        workspace.stream("stream out", workspace.read("log.csv")).succeeds()
    );
}

#[test]
#[ignore = "needs Mosquitto and OpenSSL"]
fn over_tls_it_trusts_only_the_certificates_that_it_is_given() {
    let (workspace, mut broker) = (with_lagged_run(&timed_log(300, 1), ""), Broker::new());
    for name in ["own", "other"] {
        let request = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        );
        let made = Command::new("openssl").args(request.split_whitespace()).current_dir(workspace.path("")).output();
        assert!(made.unwrap().status.success());
    }
    let (port, [key, certificate]) =
        (free_port(), ["own.key", "own.pem"].map(|file| workspace.path(file).display().to_string()));
    let listener = format!("listener {port} 127.0.0.1\ncertfile {certificate}\nkeyfile {key}\n");
    broker.folder.write("settings", broker.folder.read("settings") + &listener);
    broker.start();
    let line = format!("stream out --mqtt mqtts://plant@127.0.0.1:{port} --topic plant/#");
    let follow = |flags: &str, system: &str| {
        let mut command = workspace.command(&format!("{line} {flags}").split_whitespace().collect::<Vec<_>>());
        Running::start(
            command.env("SENSIFT_MQTT_PASSWORD", PASSWORD).env("SSL_CERT_FILE", system).env_remove("SSL_CERT_DIR"),
        )
    };
    follow("--ca-file other.pem", "own.pem").hear("certificate");
    follow("", "absent.pem").hear("--ca-file");
    follow("", "own.pem").hear("Subscribed");
    let stream = follow("--ca-file own.pem", "other.pem");
    stream.hear("Subscribed");
    broker.publish(&["time,a,b,y\n1,1,1,1"]);
    assert!(stream.receive(2).ends_with("warming up\n"));
}

#[test]
#[ignore = "needs Mosquitto"]
fn a_wrong_password_ends_it_and_is_never_shown() {
    let (workspace, mut broker) = (with_lagged_run(&timed_log(300, 1), ""), Broker::new());
    broker.start();
    for (ending, status, words) in [("", 1, "refused the connection"), ("/plant", 2, "--mqtt takes")] {
        let line = format!("stream out --mqtt mqtt://plant:hunter2@127.0.0.1:{}{ending} --topic plant", broker.port);
        assert!(!workspace.sensift(&line).fails(status, &[words]).contains("hunter2"));
    }
}
