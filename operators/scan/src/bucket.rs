//! Files on S3-compatible storage, named like `s3://bucket/folder`.
//!
//! The endpoint and the credentials come from the `AWS_*` variables alone, so no pipeline or run folder holds them.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::path::Path as Key;
use object_store::{GetOptions, GetRange, ObjectStore, ObjectStoreExt, RetryConfig};

const SCHEME: &str = "s3://";
const SECRETS: [&str; 3] = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ACCESS_KEY_ID"];

pub fn is_remote(path: &Path) -> bool {
    path.to_str().is_some_and(|path| path.starts_with(SCHEME))
}

/// A server may quote the request in its answer, signature and all.
fn without_secrets(error: object_store::Error) -> anyhow::Error {
    use object_store::Error::{NotFound, PermissionDenied, Precondition, Unauthenticated};
    let text = error.to_string();
    let is_refusal = ["401 Unauthorized", "403 Forbidden"].iter().any(|status| text.contains(status));
    if is_refusal || matches!(error, PermissionDenied { .. } | Unauthenticated { .. }) {
        return anyhow!("the server refused access; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    } else if matches!(error, NotFound { .. } | Precondition { .. }) {
        return anyhow!("it was removed or changed while it was being read");
    }
    let endpoints = ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT"].into_iter().flat_map(std::env::var);
    let passwords = endpoints.filter_map(|endpoint| Some(url::Url::parse(&endpoint).ok()?.password()?.to_owned()));
    let secrets = SECRETS.into_iter().flat_map(std::env::var).chain(passwords).filter(|secret| !secret.is_empty());
    anyhow!(secrets.fold(text, |text, secret| text.replace(&secret, "***")))
}

/// Runs `request` on a thread of its own, so that any thread can wait for it, an executor's included.
fn wait<T: Send + 'static>(request: impl Future<Output = object_store::Result<T>> + Send + 'static) -> Result<T> {
    static RUNTIME: LazyLock<std::io::Result<tokio::runtime::Runtime>> =
        LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().enable_all().build());
    let (answer, answered) = std::sync::mpsc::channel();
    RUNTIME.as_ref().map_err(|error| anyhow!("{error}"))?.spawn(async move { answer.send(request.await) });
    answered.recv()?.map_err(without_secrets)
}

/// The bucket's name, and the rest of `path`.
fn split(path: &Path) -> Result<(&str, &str)> {
    let rest = path.to_str().and_then(|path| path.strip_prefix(SCHEME)).unwrap_or_default();
    let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
    // The path is not quoted, since what is wrong with it may be a password.
    ensure!(
        !bucket.is_empty() && !bucket.contains([':', '@', '?']) && !key.to_lowercase().contains("x-amz-"),
        "write a bucket as s3://BUCKET/FOLDER, and give credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
    );
    Ok((bucket, key))
}

fn store(bucket: &str) -> Result<Arc<dyn ObjectStore>> {
    static STORES: LazyLock<Mutex<HashMap<String, Arc<dyn ObjectStore>>>> = LazyLock::new(Mutex::default);
    let mut stores = STORES.lock().unwrap_or_else(PoisonError::into_inner);
    if !stores.contains_key(bucket) {
        let retry = RetryConfig { max_retries: 6, retry_timeout: Duration::from_secs(30), ..RetryConfig::default() };
        // Whoever names an endpoint with http:// has chosen it.
        let builder = AmazonS3Builder::from_env().with_bucket_name(bucket).with_allow_http(true).with_retry(retry);
        stores.insert(bucket.into(), Arc::new(builder.build().map_err(without_secrets)?));
    }
    Ok(stores[bucket].clone())
}

/// A file as a listing shows it.
#[derive(Clone)]
pub struct Listed {
    pub path: PathBuf,
    pub bytes: u64,
    /// Changes whenever its content does.
    pub version: String,
}

/// The files that `path` names, as a file, a folder or a glob. `is_data` judges those in a folder by their path in it.
pub(crate) fn list(path: &Path, is_data: impl Fn(&str) -> bool) -> Result<Vec<Listed>> {
    let (bucket, pattern) = split(path)?;
    let parts: Vec<&str> = pattern.split('/').filter(|part| !part.is_empty()).collect();
    let plain = parts.iter().take_while(|part| !part.contains(['*', '?', '['])).count();
    let (store, prefix) = (store(bucket)?, Key::parse(parts[..plain].join("/"))?);
    let listing = wait(async move {
        let inside: Vec<_> = store.list(Some(&prefix)).try_collect().await?;
        match (inside.is_empty() && !prefix.as_ref().is_empty()).then(|| store.head(&prefix)) {
            None => Ok(inside),
            Some(file) => file.await.map(|file| vec![file]).or_else(|error| match error {
                object_store::Error::NotFound { .. } => Ok(Vec::new()),
                error => Err(error),
            }),
        }
    });
    let glob = glob::Pattern::new(&parts.join("/"))?;
    let options =
        glob::MatchOptions { require_literal_separator: true, require_literal_leading_dot: true, case_sensitive: true };
    let is_wanted = |key: &str| {
        let in_folder = |(at, _): (usize, &str)| glob.matches_with(&key[..at], options) && is_data(&key[at + 1..]);
        glob.matches_with(key, options) || key.match_indices('/').any(in_folder) || (parts.is_empty() && is_data(key))
    };
    let listed = |file: object_store::ObjectMeta| Listed {
        path: format!("{SCHEME}{bucket}/{}", file.location).into(),
        bytes: file.size,
        version: file.e_tag.unwrap_or_else(|| file.last_modified.to_string()),
    };
    let listing = listing.map_err(|error| error.context(format!("cannot list {}", path.display())))?;
    Ok(listing.into_iter().filter(|file| file.size > 0 && is_wanted(file.location.as_ref())).map(listed).collect())
}

#[derive(Clone)]
pub(crate) struct Object {
    store: Arc<dyn ObjectStore>,
    key: Key,
    /// Every read must find the content that the first did.
    tag: Option<String>,
    pub bytes: u64,
}

impl Object {
    /// With up to `tail` of its last bytes.
    pub fn open(path: &Path, tail: u64) -> Result<(Self, Bytes)> {
        let (bucket, key) = split(path)?;
        let (store, key) = (store(bucket)?, Key::parse(key)?);
        wait(async move {
            let options = GetOptions { range: Some(GetRange::Suffix(tail)), ..GetOptions::default() };
            let answer = store.get_opts(&key, options).await?;
            Ok((Self { tag: answer.meta.e_tag.clone(), bytes: answer.meta.size, store, key }, answer.bytes().await?))
        })
    }

    pub fn read(&self, ranges: Vec<Range<u64>>) -> Result<Vec<Bytes>> {
        let object = self.clone();
        wait(async move {
            let Self { store, key, tag, .. } = &object;
            let fetch = |range: Range<u64>| async move {
                let options = GetOptions { range: Some(range.into()), if_match: tag.clone(), ..GetOptions::default() };
                store.get_opts(key, options).await?.bytes().await
            };
            object_store::coalesce_ranges(&ranges, fetch, 1 << 16).await
        })
    }
}
