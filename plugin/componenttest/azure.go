package componenttest

import (
	"fmt"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/armtest"
)

// WantSettings checks the settings of a component whose block has none.
func (d *Defaults) WantSettings(home string, s azure.Settings) {
	d.t.Helper()
	s, err := s.WithDefaults()
	if err != nil {
		d.t.Fatal(err)
	}
	d.Want("login", "", s.Login, "cli")
	d.Want("poll_interval", "`5s`", s.PollInterval, 5*time.Second)
	d.Want("state_directory", "`azure` in the cache", s.StateDirectory, filepath.Join(home, ".cache/hpcimage/azure"))
}

// WantSubscription checks where a component has written that was given Login.
func (d *Defaults) WantSubscription(s *armtest.Server) {
	d.t.Helper()
	d.Want("subscription_id", "the gallery's", slices.ContainsFunc(s.History().Calls, func(c armtest.Call) bool {
		return c.Method != http.MethodGet && strings.HasPrefix(c.Path, "/subscriptions/"+armtest.Subscription+"/")
	}), true)
}

// WantOwnGroup checks that a component has made a group for its temporary resources.
func (d *Defaults) WantOwnGroup(s *armtest.Server) {
	d.t.Helper()
	d.Want("build_resource_group_name", "each run makes its own", slices.ContainsFunc(s.History().Calls, func(c armtest.Call) bool {
		return c.Method == http.MethodPut && strings.EqualFold(path.Base(path.Dir(c.Path)), "resourceGroups")
	}), true)
}

// WantVersion checks the only version, which a component has just made in Destination.
func (d *Defaults) WantVersion(s *armtest.Server) {
	d.t.Helper()
	v := s.Versions()[0]
	d.Want("location", "the definition's", v.Text("location"), s.Get(path.Dir(path.Dir(v.Text("id")))).Text("location"))
	var recent []string
	for ago := -time.Minute; ago < 10*time.Minute; ago += time.Second {
		at := time.Now().UTC().Add(-ago)
		recent = append(recent, fmt.Sprintf("%d.%d.%d", at.Year(), int(at.Month())*100+at.Day(), at.Hour()*10000+at.Minute()*100+at.Second()))
	}
	d.Want("shared_image_gallery_destination", "the time in UTC", slices.Contains(recent, path.Base(v.Text("id"))), true)
}

// WantNetwork runs a component twice without ssh_port: by itself, and in a subnet that is there.
// The stand-in refuses its VM, so that nothing connects to that port.
func (d *Defaults) WantNetwork(s *armtest.Server, run func(attributes string) error) {
	d.t.Helper()
	atTheVM := func(attributes string) (resources map[string]armtest.Object) {
		s.Intercept = func(c armtest.Call) armtest.Fault {
			if c.Method != http.MethodPut || !strings.Contains(c.Path, "/virtualMachines/") {
				return armtest.Fault{}
			}
			resources = map[string]armtest.Object{}
			for _, id := range s.Left() {
				resources[path.Base(path.Dir(id))] = s.Get(id)
			}
			return armtest.Fault{Status: http.StatusForbidden, Code: "AuthorizationFailed"}
		}
		defer func() { s.Intercept = nil }()
		if err := run(attributes); resources == nil {
			d.t.Fatalf("no VM was asked for: %v", err)
		}
		return resources
	}
	made := atTheVM(`allowed_inbound_ip_addresses = ["127.0.0.1"]`)
	d.Want("ssh_port", "22", made["networkSecurityGroups"].Text("properties.securityRules.0.properties.destinationPortRange"), "22")

	const network = "/subscriptions/" + armtest.Subscription + "/resourceGroups/images/providers/Microsoft.Network/virtualNetworks/site"
	s.Put(network, armtest.Object{"location": "westus3", "properties": armtest.Object{"subnets": []armtest.Object{{"name": "nodes"}}}})
	s.Put(network+"/subnets/nodes", armtest.Object{"location": "westus3"})
	made = atTheVM("virtual_network_resource_group_name = \"images\"\nvirtual_network_name = \"site\"\nvirtual_network_subnet_name = \"nodes\"")
	d.Want("virtual_network_name", "no public address", made["networkInterfaces"] != nil && made["publicIPAddresses"] == nil, true)
}
