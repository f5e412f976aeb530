// Package manual tests that what the docs and examples show works.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

const root = "../.."

func find(t *testing.T, suffix string, dirs ...string) (paths []string) {
	t.Helper()
	for _, dir := range dirs {
		err := filepath.WalkDir(filepath.Join(root, dir), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, suffix) {
				paths = append(paths, path)
			}
			return err
		})
		must(t, err)
	}
	if paths == nil {
		t.Fatalf("no %s in %v", suffix, dirs)
	}
	return paths
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func needs(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil || os.Getenv("PACKER_PLUGIN_PATH") == "" {
		t.Fatalf("this needs %s and the plugin, which make test installs", program)
	}
}

// variable matches one that a template's user has to set.
var variable = regexp.MustCompile(`(?s)variable "(\w+)" \{(.*?)\}`)

func packerValidate(packer, dir string) error {
	args := []string{"validate", "-evaluate-datasources"}
	files, _ := filepath.Glob(filepath.Join(dir, "*.pkr.hcl"))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		for _, m := range variable.FindAllStringSubmatch(string(text), -1) {
			if !strings.Contains(m[2], "default") {
				args = append(args, "-var", m[1]+"="+sample(m[1], m[2]))
			}
		}
	}
	cmd := exec.Command(packer, append(args, ".")...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CHECKPOINT_DISABLE=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

func sample(name, body string) string {
	value := "sample"
	switch {
	case strings.HasSuffix(name, "_id"):
		value = "00000000-0000-0000-0000-000000000000"
	case name == "gallery":
		value = "group/gallery/image"
	case strings.Contains(name, "version"):
		value = "1.0.0"
	case strings.Contains(name, "ssh_from"):
		value = "192.0.2.1/32"
	}
	if strings.Contains(body, "list(") {
		return fmt.Sprintf("[%q]", value)
	}
	return value
}

func TestTemplatesAndExamplesAreValidInBothPackers(t *testing.T) {
	for _, packer := range []string{"packer", "packer-oldest"} {
		t.Run(packer, func(t *testing.T) {
			t.Parallel()
			needs(t, packer)
			dirs := map[string]bool{}
			for _, file := range find(t, ".pkr.hcl", "templates", "examples") {
				dirs[filepath.Dir(file)] = true
			}
			for dir := range dirs {
				if err := packerValidate(packer, dir); err != nil {
					t.Errorf("%s: %v", dir, err)
				}
			}
		})
	}
}

func TestWorkflowsPassActionlint(t *testing.T) {
	needs(t, "actionlint")
	if out, err := exec.Command("actionlint", find(t, ".yml", "examples/pipelines/github")...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func plan(path string) error {
	stack, err := recipes.Load(path)
	if err != nil {
		return err
	}
	vars := map[string]string{}
	for name, values := range stack.Choices() {
		vars[name] = values[0]
	}
	_, err = stack.Plan(vars)
	return err
}
