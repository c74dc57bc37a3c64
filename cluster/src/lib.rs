//! Runs the passes over an archive on a Ballista cluster.
