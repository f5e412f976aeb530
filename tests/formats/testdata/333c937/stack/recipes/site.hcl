recipe "site" {
  description = "A site's own settings."
  os          = ["debian-13"]
  requires    = ["rdma"]

  input "version" {
    type    = version
    default = ""
  }
  input "cluster" { type = string }
  input "nodes" { type = number }

  locals {
    name = upper(input.cluster)
  }

  rule "site-too-many" {
    enabled = input.nodes > 8
    reason  = "The site has eight nodes."
    fix     = "Ask for fewer."
    source  = "the site's inventory"
  }

  apt {
    packages = ["munge"]
    version  = input.version
    hold     = true
  }

  file "/etc/site.conf" {
    content = "# it's here\ncluster=${local.name}\nnodes=${input.nodes}\n"
    mode    = "0640"
  }
  file "queues" {
    for_each = ["short", "long"]
    path     = "/etc/site.d/${each.value}"
    content  = file("queue.txt")
  }
  link "/etc/cluster.conf" { target = "site.conf" }
  shell "greet" {
    script = "echo \"$WORD\" >/etc/motd"
    env    = { WORD = "$HOME; ${input.cluster}" }
  }

  services    = ["munge.service"]
  blacklist   = ["pcspkr"]
  kernel_args = ["site.cluster=1"]

  note { text = "Ask the site's administrators." }

  expect {
    file "/etc/site.conf" {}
    library "libmunge.so.2" {}
  }
}
