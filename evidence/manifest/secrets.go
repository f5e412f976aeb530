package manifest

// ArchivesFolder is where an image has a file for each locked archive, with the SHA-256 of every file that came from it.
const ArchivesFolder = "/var/lib/hpcimage/archives"

// NodeKey is a key or an identity that a package makes when it is installed. Sealing removes it, and each node makes its own.
type NodeKey struct {
	Name  string   `json:"name"`
	Paths []string `hcl:"paths" json:"paths"`
	// Script makes the files. It is empty where the package's own service does.
	Script string `hcl:"script,optional" json:"script,omitempty"`
	// Before names the units that need the files and start ahead of ordinary services.
	Before []string `hcl:"before,optional" json:"before,omitempty"`
	// Made holds digests of the files as the stack left them, to tell a key that a provisioner has put in their place.
	// Only a draft has it.
	Made string `json:"made,omitempty"`
}
