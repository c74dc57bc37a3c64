//! Rows from a topic of an MQTT broker. No message here shows the address as it was given, which may hold a password.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;
use rumqttc::tokio_rustls::rustls::crypto::ring;
use rumqttc::tokio_rustls::rustls::{ClientConfig, RootCertStore};
use rumqttc::{
    Client, ConnectReturnCode, ConnectionError, Event, MqttOptions, Packet, QoS, SubscribeReasonCode, Transport,
};
use serde::de::IgnoredAny;
use url::Url;

use super::shared::Shared;
use crate::arguments::Broker;
use crate::terminal;

const PASSWORD: &str = "SENSIFT_MQTT_PASSWORD";
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// All that MQTT allows. A message over any lower limit would break the connection, and be sent again for ever.
const MOST_PACKET_BYTES: usize = 1 << 28;
/// A broker has at most this many messages in flight, so every acknowledgement finds room.
const MOST_REQUESTS: usize = 1 << 17;

pub struct Subscription {
    options: MqttOptions,
    topic: String,
    /// The host and the port.
    address: String,
}

/// A message as whole lines. One JSON object may be spread over several.
fn lines(payload: &[u8]) -> Vec<u8> {
    let is_spread = payload.trim_ascii().contains(&b'\n')
        && payload.trim_ascii_start().starts_with(b"{")
        && serde_json::from_slice::<IgnoredAny>(payload).is_ok();
    let flattened = |&byte: &u8| if is_spread && matches!(byte, b'\n' | b'\r') { b' ' } else { byte };
    payload.strip_suffix(b"\n").unwrap_or(payload).iter().map(flattened).chain([b'\n']).collect()
}

/// The client's own default panics if any of the system's certificates cannot be read.
fn trusting_the_system() -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    ensure!(!roots.is_empty(), "this system has no certificates to trust; give them with --ca-file");
    #[allow(deprecated, reason = "ring is the one provider that is built in")]
    let builder = ClientConfig::builder_with_provider(ring::default_provider().into());
    Ok(builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth())
}

impl Subscription {
    /// None if no broker is named.
    pub fn new(Broker { mqtt, topic, client_id, ca_file }: &Broker) -> Result<Option<Self>> {
        let Some((address, topic)) = mqtt.as_ref().zip(topic.clone()) else { return Ok(None) };
        let misspelt =
            || anyhow!("--mqtt takes mqtt://[USER@]HOST[:PORT] or the same with mqtts://, and --topic the topic");
        let url = Url::parse(&if address.contains("://") { address.clone() } else { format!("mqtt://{address}") });
        let is_plain = |url: &Url| ["", "/"].contains(&url.path()) && url.query().or(url.fragment()).is_none();
        let url =
            url.ok().filter(|url| ["mqtt", "mqtts"].contains(&url.scheme()) && is_plain(url)).ok_or_else(misspelt)?;
        let (host, is_secure) = (url.host_str().ok_or_else(misspelt)?, url.scheme() == "mqtts");
        let port = url.port().unwrap_or(if is_secure { 8883 } else { 1883 });
        ensure!(rumqttc::valid_filter(&topic), "`{topic}` is not a topic; `+` and `#` stand for whole levels");
        ensure!(client_id.as_ref().is_none_or(|id| !id.trim().is_empty()), "--client-id cannot be blank");
        ensure!(is_secure || ca_file.is_none(), "--ca-file needs an address that starts with mqtts://");

        let passing_id = || format!("sensift{:012x}", RandomState::new().hash_one(0) >> 16);
        let mut options = MqttOptions::new(client_id.clone().unwrap_or_else(passing_id), host, port);
        options.set_clean_session(client_id.is_none()).set_manual_acks(true).set_keep_alive(KEEP_ALIVE);
        options.set_max_packet_size(MOST_PACKET_BYTES, MOST_PACKET_BYTES);
        if !url.username().is_empty() {
            let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let password = url.password().map(decoded).or_else(|| std::env::var(PASSWORD).ok());
            options.set_credentials(decoded(url.username()), password.unwrap_or_default());
        }
        if is_secure {
            options.set_transport(match ca_file {
                Some(path) => {
                    let certificates =
                        std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
                    Transport::tls(certificates, None, None)
                }
                None => Transport::tls_with_config(trusting_the_system()?.into()),
            });
        }
        Ok(Some(Self { options, topic, address: format!("{host}:{port}") }))
    }

    /// Returns only with an error. A message is acknowledged once its results are written.
    pub fn follow(self, shared: &Shared) -> Result<()> {
        let Self { options, topic, address } = self;
        let (client, mut connection) = Client::new(options, MOST_REQUESTS);
        connection.eventloop.network_options.set_tcp_nodelay(true);
        let (mut wait, mut connections, mut has_seen_repeat) = (None, 0, false);
        for event in connection.iter() {
            match event {
                Ok(Event::Incoming(Packet::ConnAck(_))) => {
                    (connections, has_seen_repeat) = (connections + 1, false);
                    client.try_subscribe(&topic, QoS::AtLeastOnce)?;
                }
                Ok(Event::Incoming(Packet::SubAck(answer))) => {
                    let is_refused = answer.return_codes.contains(&SubscribeReasonCode::Failure);
                    ensure!(!is_refused, "the broker at {address} refused the topic `{topic}`");
                    wait = None;
                    terminal::remark(&format!("Subscribed to `{topic}` at {address}."));
                }
                Ok(Event::Incoming(Packet::Publish(message))) => {
                    shared.with(|session| {
                        // Without a time, nothing tells a row that is sent again from a new one.
                        if message.dup && session.feed.has_time() && !std::mem::replace(&mut has_seen_repeat, true) {
                            session.feed.expect_repeats();
                        }
                        // Each subscription brings the retained message again.
                        if message.retain && connections > 1 { Ok(()) } else { session.take(&lines(&message.payload)) }
                    })?;
                    client.try_ack(&message)?;
                }
                Ok(_) => {}
                Err(ConnectionError::ConnectionRefused(code)) if code != ConnectReturnCode::ServiceUnavailable => {
                    bail!("the broker at {address} refused the connection ({code:?}); check the user and {PASSWORD}")
                }
                Err(error) => {
                    if wait.is_none() {
                        terminal::remark(&format!(
                            "No connection to {address} ({error}); trying again until there is."
                        ));
                    }
                    std::thread::sleep(
                        *wait.insert(wait.map_or(FIRST_WAIT, |wait: Duration| LONGEST_WAIT.min(2 * wait))),
                    );
                }
            }
        }
        bail!("the connection to {address} has ended")
    }
}
