# What packages make when they are installed. Sealing removes the files that are there, and a node's first boot runs the script.

node_key "munge" {
  paths  = ["/etc/munge/munge.key"]
  script = <<-EOT
    umask 077
    head -c 128 /dev/urandom >/etc/munge/munge.key
    chown munge:munge /etc/munge/munge.key
    chmod 0400 /etc/munge/munge.key
  EOT
}

# munged writes this whenever it stops.
node_key "munge-seed" {
  paths = ["/var/lib/munge/munged.seed"]
}

node_key "snakeoil" {
  paths  = ["/etc/ssl/private/ssl-cert-snakeoil.key", "/etc/ssl/certs/ssl-cert-snakeoil.pem"]
  script = "DEBIAN_FRONTEND=noninteractive make-ssl-cert generate-default-snakeoil --force-overwrite"
}

node_key "iscsi" {
  paths  = ["/etc/iscsi/initiatorname.iscsi"]
  before = ["iscsid.service", "iscsi-init.service"]
  script = <<-EOT
    umask 077
    name=$(iscsi-iname)
    echo "InitiatorName=$name" >/etc/iscsi/initiatorname.iscsi
  EOT
}

node_key "nvme" {
  paths  = ["/etc/nvme/hostnqn", "/etc/nvme/hostid"]
  script = <<-EOT
    name=$(nvme gen-hostnqn)
    echo "$name" >/etc/nvme/hostnqn
    echo "$${name##*:}" >/etc/nvme/hostid
  EOT
}

# fwupd makes these whenever it starts without them.
node_key "fwupd" {
  paths = ["/var/lib/fwupd/pki/secret.key", "/var/lib/fwupd/pki/client.pem"]
}
