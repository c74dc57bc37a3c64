//! `cluster` and `--cluster`, which a build has only with the feature of that name.

#[cfg(not(feature = "cluster"))]
pub use absent::{connect, serve};
#[cfg(feature = "cluster")]
pub use present::{connect, serve};

#[cfg(feature = "cluster")]
mod present {
    use std::sync::Arc;

    use anyhow::{Context, Result};
    use sensift_cluster::{Address, Client, Executor, serve_scheduler};
    use sensift_runtime::{Cluster, Registry, Settings, Stop};

    use crate::arguments::ClusterRole;
    use crate::commands::WrongUsage;
    use crate::commands::run::{stop_on_interrupt, thread_count};

    fn address(url: &str) -> Result<Address> {
        url.parse().map_err(|error| WrongUsage::from(format!("the scheduler's address: {error}")))
    }

    pub fn connect(url: &str, registry: &Registry) -> Result<Arc<dyn Cluster>> {
        Ok(Arc::new(Client::connect(address(url)?, registry)?))
    }

    pub fn serve(role: ClusterRole, registry: &Registry) -> Result<String> {
        match role {
            ClusterRole::Scheduler { port, listening } => {
                let address = (listening.bind, port).into();
                eprintln!("Starting a scheduler on {address}.");
                serve_scheduler(address, listening.advertise, registry)?;
            }
            ClusterRole::Executor { scheduler, port, threads, listening } => {
                let (scheduler, threads, place) =
                    (address(&scheduler)?, thread_count(threads), Settings::default().spill_folder);
                let folder = tempfile::Builder::new().prefix("sensift-executor-").tempdir_in(&place);
                let folder = folder.with_context(|| format!("cannot write in {}", place.display()))?;
                eprintln!("Starting an executor with {threads} threads for the scheduler at {scheduler}.");
                let (bind, advertised, stop) = (listening.bind, listening.advertise, Stop::default());
                stop_on_interrupt(stop.clone())?;
                Executor { scheduler, bind, advertised, port, threads, folder: folder.path().into() }
                    .serve(registry, &stop)?;
            }
        }
        Ok(String::new())
    }
}

#[cfg(not(feature = "cluster"))]
mod absent {
    use std::sync::Arc;

    use anyhow::Result;
    use sensift_runtime::{Cluster, Registry};

    use crate::arguments::ClusterRole;
    use crate::commands::WrongUsage;

    const ADVICE: &str = "this sensift was built for one machine; install it with `--features cluster`";

    pub fn connect(_: &str, _: &Registry) -> Result<Arc<dyn Cluster>> {
        Err(WrongUsage::from(ADVICE))
    }

    pub fn serve(_: ClusterRole, _: &Registry) -> Result<String> {
        Err(WrongUsage::from(ADVICE))
    }
}
