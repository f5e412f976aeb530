// Package artifact carries a candidate from one Packer component to the next.
package artifact

import (
	"fmt"

	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/provisioners/live"
)

// stateKey holds candidate.json as a string, since Go types do not survive Packer's RPC.
const stateKey = "hpc.candidate"

// Artifact is what each of our components returns.
type Artifact struct {
	candidate candidate.Candidate
	encoded   string
	summary   string
	files     []string
}

// New wraps a candidate. Packer prints the summary when the build ends, and hands the files to other post-processors.
func New(c candidate.Candidate, summary string, files ...string) (*Artifact, error) {
	data, err := c.Encode()
	return &Artifact{candidate: c, encoded: string(data), summary: summary, files: files}, err
}

// Candidate unwraps what an earlier component returned.
func Candidate(a packersdk.Artifact) (candidate.Candidate, error) {
	encoded, _ := a.State(stateKey).(string)
	if encoded == "" {
		return candidate.Candidate{}, fmt.Errorf("the artifact from %q carries no candidate\n"+
			"Put this post-processor directly after an hpc builder or post-processor.", a.BuilderId())
	}
	return candidate.Parse([]byte(encoded))
}

// Foreign describes what another builder has made.
func Foreign(a packersdk.Artifact) live.Artifact {
	disk, _ := a.State("diskName").(string)
	return live.Artifact{Builder: a.BuilderId(), Files: a.Files(), Disk: disk}
}

// BuilderId implements Packer's Artifact.
func (*Artifact) BuilderId() string { return "hpcimage.hpc" }

// Id implements Packer's Artifact.
func (a *Artifact) Id() string { return a.candidate.BuildID }

// Files implements Packer's Artifact.
func (a *Artifact) Files() []string { return a.files }

func (a *Artifact) String() string { return a.summary }

// State implements Packer's Artifact.
func (a *Artifact) State(name string) any {
	if name == stateKey {
		return a.encoded
	}
	return nil
}

// Destroy removes nothing. Packer calls it when a post-processor fails, which is when the candidate is needed most.
func (*Artifact) Destroy() error { return nil }
