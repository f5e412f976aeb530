package recipes

import (
	"strings"
	"testing"
)

func nodeKeys(plan Plan) (names []string) {
	for _, key := range plan.NodeKeys {
		names = append(names, key.Name)
	}
	return names
}

func TestAKeyOfTheSitesOwnIsNotLeftToTheNodes(t *testing.T) {
	equal(t, nodeKeys(site("").plan(t)), []string{"fwupd", "iscsi", "munge", "munge-seed", "nvme", "snakeoil"})

	plan := files{"stack.hcl": debian + `secrets = ["/etc/munge", "/etc/nvme/hostid", "/etc/isc"]`}.plan(t)
	equal(t, nodeKeys(plan), []string{"fwupd", "iscsi", "munge-seed", "snakeoil"})
	equal(t, strings.Contains(plan.String(), "will share\n  /etc/munge\n"), true)

	plan = site(`file "/etc/munge/munge.key" { content = "ours" }`).with("site/keys.hcl", `
		node_key "agent" { paths = ["/etc/agent/id"] }
		node_key "nvme" { paths = [] }`).plan(t)
	equal(t, nodeKeys(plan), []string{"agent", "fwupd", "iscsi", "munge-seed", "snakeoil"})
}

func TestMistakesInSecretsAndNodeKeys(t *testing.T) {
	for value, want := range map[string]string{
		`["etc/key"]`: "absolute path", `["/"]`: "absolute path", `["/etc/munge/"]`: `as "/etc/munge"`, `["/etc/*.key"]`: "is a pattern", `"/etc/key"`: "list",
	} {
		_, err := files{"stack.hcl": debian + "secrets = " + value}.try(t, nil)
		fails(t, err, "stack.hcl:2", want)
	}
	_, err := site("").with("site/keys.hcl", `node_key "a" { paths = ["/etc/100%"] }`).try(t, nil)
	fails(t, err, "site/keys.hcl:1", "systemd unit")
}
