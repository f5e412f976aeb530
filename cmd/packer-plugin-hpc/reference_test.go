package main

import (
	"bufio"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hcldec"
	"github.com/hashicorp/packer-plugin-sdk/plugin"
	"github.com/hashicorp/packer-plugin-sdk/rpc"

	"github.com/hpcimage/packer-plugin-hpc/plugin/componenttest"
)

// TestMain lets a test start this program as the plugin, as Packer does.
func TestMain(m *testing.M) {
	if os.Getenv(plugin.MagicCookieKey) != "" {
		main()
		return
	}
	m.Run()
}

func asPlugin(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), plugin.MagicCookieKey+"="+plugin.MagicCookieValue)
	return cmd
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheManualListsEveryComponentsAttributes(t *testing.T) {
	out, err := asPlugin(t, "describe").Output()
	must(t, err)
	var set plugin.SetDescription
	must(t, json.Unmarshal(out, &set))
	for _, kind := range []struct {
		name  string
		names []string
		spec  func(*rpc.Client) hcldec.ObjectSpec
	}{
		{"builder", set.Builders, func(c *rpc.Client) hcldec.ObjectSpec { return c.Builder().ConfigSpec() }},
		{"provisioner", set.Provisioners, func(c *rpc.Client) hcldec.ObjectSpec { return c.Provisioner().ConfigSpec() }},
		{"post-processor", set.PostProcessors, func(c *rpc.Client) hcldec.ObjectSpec { return c.PostProcessor().ConfigSpec() }},
		{"datasource", set.Datasources, func(c *rpc.Client) hcldec.ObjectSpec { return c.Datasource().ConfigSpec() }},
	} {
		if len(kind.names) == 0 {
			t.Errorf("the plugin describes no %s", kind.name)
		}
		for _, name := range kind.names {
			t.Run(name, func(t *testing.T) {
				componenttest.WantAttributes(t, "hpc-"+name, kind.spec(connect(t, kind.name, name)))
			})
		}
	}
}

func connect(t *testing.T, kind, name string) *rpc.Client {
	t.Helper()
	cmd := asPlugin(t, "start", kind, name)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it
	// The handshake is MAJOR|MINOR|NETWORK|ADDRESS.
	line, err := bufio.NewReader(stdout).ReadString('\n')
	fields := strings.Split(strings.TrimSpace(line), "|")
	if err != nil || len(fields) != 4 {
		t.Fatalf("the handshake is %q: %v", line, err)
	}
	conn, err := net.Dial(fields[2], fields[3])
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	client, err := rpc.NewClient(conn)
	must(t, err)
	return client
}
