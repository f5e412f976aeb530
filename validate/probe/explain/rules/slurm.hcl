# Slurm and MUNGE.

rule "slurm-lacks-gpus" {
  match       = ["gres/gpu count {reported lower than configured|too low}"]
  last_resort = true
  means       = "Slurm found fewer GPUs than its configuration names."
  possible    = ["slurm-gres-wrong", "device-count-wrong", "modules-missing-for-kernel", "built-without-feature", "gpu-hardware-fault"]
}

rule "gres-refused" {
  match = [
    "{Invalid GRES record|can't parse gres.conf file record|Ignoring file-less GPU|Invalid generic resource (gres) specification}",
    "gres/gpu {lacks \"File=\"|count mismatch on node}",
    "{Invalid GRES configured on node|Bad GRES configuration|has mismatching Cores or Links|invalid GRES core specification}",
    "{amount of GPUs configured in slurm.conf does not match|Discarding the following config-only GPU|duplicate device file name}",
  ]
  means    = "Slurm's description of the GPUs is not valid, or lacks what the job asks for."
  possible = ["slurm-gres-wrong", "built-without-feature", "library-missing"]
}

rule "slurm-node-smaller" {
  match = [
    "{Low RealMemory|Low TmpDisk|Low socket core thread count|Reason=Low CPUs}",
    "has low {real_memory size|socket core thread count|cpu count|tmp_disk size}",
  ]
  means  = "The node has less than slurm.conf gives it."
  likely = ["slurm-node-spec-wrong"]
}

rule "slurm-node-differs" {
  match    = ["Node configuration differs from hardware"]
  aside    = true
  means    = "slurm.conf lays out the CPUs otherwise than the node has them. slurmd goes on."
  possible = ["slurm-node-spec-wrong"]
}

rule "slurm-node-unnamed" {
  match    = ["Unable to determine this slurmd's NodeName"]
  means    = "No node in slurm.conf has this machine's name."
  possible = ["slurm-node-spec-wrong", "hostname-unresolved", "slurm-conf-unusable"]
}

rule "slurm-conf-refused" {
  match = [
    "fatal: Unable to process configuration file",
    "error: _parse_next_key: Parsing error at unrecognized key",
    "Invalid user for Slurm{|d}User",
    "{Unable to initialize slurmd spooldir|SlurmdSpoolDir is not a directory|Incorrect permissions on state save loc}",
    "slurm{d|ctld}: fatal: mkdir",
    "{Could not open/read/parse slurmdbd.conf|No slurmdbd.conf file|fatal: auth/jwt: cannot stat}",
  ]
  means    = "Slurm could not use its configuration."
  likely   = ["slurm-conf-unusable"]
  possible = ["versions-differ"]
}

rule "slurm-conf-absent" {
  match       = ["{Could not establish a configuration source|failed to fetch remote configs|resolve_ctls_from_dns_srv|failed to load configs. Retrying}"]
  last_resort = true
  means       = "Slurm found no slurm.conf, and got none from the controller."
  possible    = ["slurm-conf-unusable", "slurm-daemon-unreachable", "hostname-unresolved", "munge-not-working"]
}

rule "slurm-confs-differ" {
  match       = ["appears to have a different slurm.conf"]
  last_resort = true
  means       = "A node and the controller have read different files."
  possible    = ["slurm-conf-unusable"]
}

rule "slurm-cgroup-failed" {
  match = [
    "{Couldn't find the specified plugin name for|Couldn't load specified plugin name for} {cgroup|proctrack/cgroup|task/cgroup|jobacct_gather/cgroup}",
    "{Unable to initialize cgroup plugin|cannot create cgroup context for|Hybrid mode is not supported. Mounted cgroups|cannot initialize cgroup directory for stepds}",
    "cgroup namespace '{freezer|cpuset|memory|devices|cpuacct}' not mounted",
    "{systemd scope for slurmstepd could not be set|cgroup_dbus_attach_to_scope: cannot|Could not move slurmstepd pid|Unable to instantiate slurmd}",
    "{Could not create scope directory|BPF load error}",
    "Controller {cpuset|cpu|memory} is not enabled!",
    "cannot create * context for {proctrack|task|jobacct_gather}/cgroup",
  ]
  means    = "slurmd could not set up its cgroups."
  likely   = ["slurm-cgroup-wrong"]
  possible = ["built-without-feature", "security-policy-denies"]
}

rule "slurm-plugin-refused" {
  match = [
    "Incompatible Slurm plugin",
    "spank: * {Dlopen of plugin file failed|Plugin file not found|Incompatible plugin version|Failed to load plugin}",
    "{Failed to initialize plugin stack|Plugin loading failed due to missing symbols|plugin_load_from_file: dlopen}",
    "SPANK plugin * option * not found",
    "{Couldn't find the specified plugin name for|Couldn't load specified plugin name for} {select|auth|cred|switch|gpu|gres|accounting|job_submit|acct_gather|topology}",
    "unrecognized option '--container-{image|name|mounts}",
    "cannot create {auth|cred|select|switch|accounting_storage} context for",
  ]
  means    = "Slurm could not load a plugin."
  possible = ["slurm-plugin-unusable", "library-version-wrong", "library-missing", "built-without-feature"]
}

rule "slurm-lacks-feature" {
  match = [
    "{We were configured to autodetect|We were configured with} {nvml|rsmi|oneapi} functionality",
    "plugin not compiled with hwloc support",
  ]
  means    = "Slurm was built without a library that its configuration needs, or does not find it."
  possible = ["built-without-feature", "library-missing", "slurm-gres-wrong"]
}

rule "munge-failed" {
  match = [
    "Munge {encode failed|decode failed: Invalid|decode failed: Unauthorized|decode failed: Failed}",
    "unmunge: Error: {Invalid credential|Failed to|Unauthorized}",
    "munge: Error: {Failed to access|Unable to access|Failed to connect}",
    "munged: Error: * {is insecure|Failed to check|Failed to find keyfile}",
    "{Failed to start MUNGE authentication service|Unauthorized credential for client UID|Failed to create MUNGE Credential}",
    "Job for munge.service failed",
  ]
  means  = "MUNGE could not make or accept a credential."
  likely = ["munge-not-working"]
}

rule "munge-out-of-time" {
  match    = ["{Munge decode failed|unmunge: Error}: {Expired|Rewound} credential", "Check for out of sync clocks"]
  means    = "A credential was too old, or from the future."
  likely   = ["clocks-differ"]
  possible = ["munge-not-working"]
}

rule "slurm-message-refused" {
  match       = ["{Protocol authentication error|Zero Bytes were transmitted or received|Invalid authentication credential|Invalid job credential}"]
  last_resort = true
  means       = "One of Slurm's daemons dropped a message. Its own log says why."
  possible    = ["munge-not-working", "clocks-differ", "versions-differ"]
}

rule "slurm-releases-differ" {
  match = [
    "Incompatible versions of client and server code",
    "slurm_unpack_received_msg: * Invalid Protocol Version",
    "unpack_header: protocol_version * not supported",
  ]
  means    = "Two of Slurm's programs are releases too far apart."
  likely   = ["versions-differ"]
  possible = ["library-version-wrong"]
}

rule "slurm-silent" {
  match = [
    "Unable to contact slurm controller",
    "Slurmctld(primary) at * is DOWN",
    "slurm_persist_conn_open * Connection refused",
    "srun: error: * {Socket timed out on send/recv operation|Communication connection failure}",
    "Sending PersistInit msg: Connection refused",
  ]
  last_resort = true
  means       = "One of Slurm's daemons does not answer."
  possible    = ["slurm-daemon-unreachable", "slurm-conf-unusable", "hostname-unresolved", "munge-not-working"]
}

rule "slurm-script" {
  match = [
    "Reason={Prolog|Epilog} error",
    "{Job prolog failed|prolog failed status=|epilog failed status=}",
    "{Prolog failure on node|TaskProlog failed status=}",
  ]
  last_resort = true
  means       = "A script that Slurm runs around each job failed."
  possible    = ["slurm-script-failed"]
}

rule "slurm-step-stuck" {
  match       = ["Kill task failed", "DUE TO JOB NOT ENDING WITH SIGNALS"]
  last_resort = true
  means       = "A job's process did not end when it was killed: it waits in a driver or a file system."
  possible    = ["gpu-hardware-fault", "driver-state-stale", "known-bug"]
}

rule "slurm-memlock-not-passed" {
  match    = ["Can't propagate RLIMIT_MEMLOCK"]
  aside    = true
  degraded = true
  means    = "slurmd's own limit on locked memory is lower than the submitter's, and the job gets slurmd's."
  possible = ["memlock-too-low"]
}

rule "slurm-pmix-failed" {
  match = [
    "pmixp_ * {failed|Cannot send message|Bad request|unexpected contrib|No process controlled|collective timeout}",
    "{MPI plugin's pre-launch setup failed|Failed mpi_g_slurmstepd_prefork}",
    "mpi/pmi2: failed to send temp kvs",
  ]
  last_resort = true
  means       = "Slurm's PMIx server failed, as it also does when a node has died."
  possible    = ["known-bug", "mpi-launcher-mismatch", "bootstrap-network", "mpi-session-folder-unusable"]
}
