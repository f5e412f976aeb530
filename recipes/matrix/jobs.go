package matrix

import (
	"fmt"
	"strings"
)

// Job is the cells that one CI machine builds.
type Job struct {
	Name string `json:"name"`
	// Only is the value for packer build -only.
	Only string `json:"only"`
}

// Jobs gives a job for each cell, or for each group. source is what Packer puts before a cell's name, such as "hpc-local".
func (m Matrix) Jobs(source string, grouped bool) (jobs []Job) {
	sources := map[string][]string{}
	for _, c := range m.Cells {
		name := c.Name
		if grouped {
			name = c.Group
		}
		if sources[name] == nil {
			jobs = append(jobs, Job{Name: name})
		}
		sources[name] = append(sources[name], source+"."+c.Name)
	}
	for i := range jobs {
		jobs[i].Only = strings.Join(sources[jobs[i].Name], ",")
	}
	return jobs
}

// GitHubMatrix is the value of a GitHub Actions job's strategy.matrix.
type GitHubMatrix struct {
	Include []Job `json:"include"`
}

// GitHub gives the jobs as GitHub Actions takes them.
func GitHub(jobs []Job) (GitHubMatrix, error) {
	const limit = 256
	if len(jobs) > limit {
		return GitHubMatrix{}, fmt.Errorf("GitHub Actions takes %d jobs and this matrix has %d\nUse --group, or split it.", limit, len(jobs))
	}
	return GitHubMatrix{jobs}, nil
}

// Azure gives the jobs as the strategy.matrix of Azure Pipelines takes them.
func Azure(jobs []Job) (map[string]Job, error) {
	const limit = 100
	legs := map[string]Job{}
	for _, job := range jobs {
		name := jobName(job.Name)
		if len(name) > limit {
			return nil, fmt.Errorf("Azure Pipelines takes names of %d characters, and %s is longer\nUse --group, or shorter names for the variables.", limit, name)
		}
		legs[name] = job
	}
	return legs, nil
}

// jobName has only letters, digits and underscores.
func jobName(name string) string { return strings.NewReplacer("-", "_", ".", "_").Replace(name) }
