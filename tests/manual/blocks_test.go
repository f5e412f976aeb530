package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	block     = regexp.MustCompile("(?s)( *)```hcl(\n.*?)```")
	namedFile = regexp.MustCompile(`"(?:\$\{path\.root\}/)?([\w.-]+\.(?:hcl|sh))"`)
	reference = regexp.MustCompile(`\bvar\.(\w+)`)
)

const someStack = `
variable "series" {
  values  = ["6.12"]
  default = "6.12"
}
os = "debian-13"
use "kernel" { version = var.series }
`

func has(text, start string) bool {
	return regexp.MustCompile(`(?m)^(` + start + `)`).MatchString(text)
}

// The recipes package tests the two pages on its own language.
func TestEveryHCLBlockInTheManualIsValid(t *testing.T) {
	for _, page := range pages(t) {
		if name := filepath.Base(page); name == "stacks.md" || name == "recipes.md" {
			continue
		}
		for i, m := range block.FindAllStringSubmatch(read(t, page), -1) {
			t.Run(fmt.Sprint(filepath.Base(page), "#", i+1), func(t *testing.T) {
				t.Parallel()
				// A block in a list is indented.
				dir, text := t.TempDir(), strings.ReplaceAll(m[2], "\n"+m[1], "\n")[1:]
				text = strings.ReplaceAll(text, `"…"`, `"`+strings.Repeat("0", 64)+`"`)
				write := func(name, content string) string {
					must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
					return filepath.Join(dir, name)
				}
				if has(text, `os |use |base |extends `) {
					top, err := filepath.Abs(root)
					must(t, err)
					if text = regexp.MustCompile(`"[./]*templates/`).ReplaceAllString(text, `"`+top+"/templates/"); !has(text, `os |extends `) {
						text = fmt.Sprintf("extends = %q\n%s", top+"/templates/local/debian-13.hcl", text)
					}
					must(t, plan(write("stack.hcl", text)))
					return
				}
				needs(t, "packer")
				text = complete(text)
				for _, name := range namedFile.FindAllStringSubmatch(text, -1) {
					write(name[1], someStack)
				}
				write("block.pkr.hcl", text)
				must(t, packerValidate("packer", dir))
			})
		}
	}
}

// complete makes a template of a part of one.
func complete(text string) string {
	// Packer's own empty builder stands in for another plugin's.
	if strings.Contains(text, "source.qemu.node") {
		text = strings.ReplaceAll(text, "source.qemu.", "source.null.") + `source "null" "node" { communicator = "none" }` + "\n"
	}
	const source = "source \"hpc-local\" \"doc\" {\n  stack = \"doc.hcl\"\n%s}\n"
	const build = "build {\n  sources = [\"source.hpc-local.doc\"]\n%s}\n"
	switch first := regexp.MustCompile(`(?m)^source "([^"]+)" "([^"]+)"`).FindStringSubmatch(text); {
	case has(text, `build `):
	case first != nil:
		text += fmt.Sprintf("build {\n  sources = [\"source.%s.%s\"]\n}\n", first[1], first[2])
	case has(text, `post-processors? |provisioner `):
		text = fmt.Sprintf(source+build, "", text)
	case has(text, `packer |data `):
		text += fmt.Sprintf(source+build, "", "")
	default:
		text = fmt.Sprintf(source+build, text, "")
	}
	if !has(text, `packer `) {
		text += "packer {\n  required_plugins {\n    hpc = { source = \"github.com/hpcimage/hpc\", version = \">= 0.1.0\" }\n  }\n}\n"
	}
	for _, m := range reference.FindAllStringSubmatch(text, -1) {
		if declaration := fmt.Sprintf("variable %q {", m[1]); !strings.Contains(text, declaration) {
			text += declaration + "}\n"
		}
	}
	return text
}
