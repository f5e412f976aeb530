package folder

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/uuid"
	"github.com/package-url/packageurl-go"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
)

// SBOM lists a candidate's packages in CycloneDX 1.6. One candidate always gives the same bytes.
func SBOM(c candidate.Candidate) ([]byte, error) {
	m, err := c.Manifest()
	if err != nil {
		return nil, err
	}
	about := []cdx.Property{
		property("kernel", m.Kernel), property("plan-sha256", m.Stack.PlanSHA256), property("lock-sha256", m.Stack.LockSHA256),
	}
	if base := m.Stack.Base; base.Name != "" {
		about = append(about, property("base", strings.TrimSpace(base.Name+" "+base.SHA256)))
	}
	for _, component := range m.Components {
		about = append(about, property("recipe", strings.TrimSpace(component.Name+" "+component.Version)))
	}
	// Scanners choose their advisories by the component of this type.
	distribution, release, _ := strings.Cut(m.OS, "-")
	components := []cdx.Component{{BOMRef: "os", Type: cdx.ComponentTypeOS, Name: distribution, Version: release}}
	contains := []string{"os"}
	for i, p := range m.Packages {
		component := cdx.Component{
			BOMRef: fmt.Sprint("package-", i+1), Type: cdx.ComponentTypeLibrary, Name: p.Name, Version: p.Version,
			PackageURL: packageURL(m.OS, p), Hashes: hashes(p.SHA256),
			Properties: &[]cdx.Property{property("locked", strconv.FormatBool(p.Locked))},
		}
		if p.Repository != "" {
			*component.Properties = append(*component.Properties, property("repository", p.Repository))
		}
		components, contains = append(components, component), append(contains, component.BOMRef)
	}

	bom := cdx.NewBOM()
	bom.SerialNumber = uuid.NewSHA1(uuid.NameSpaceURL, []byte("hpcimage:"+m.BuildID)).URN()
	bom.Metadata = &cdx.Metadata{
		Timestamp: m.Created.UTC().Format(time.RFC3339),
		Tools:     &cdx.ToolsChoice{Components: &[]cdx.Component{{Type: cdx.ComponentTypeApplication, Name: "packer-plugin-hpc", Version: m.Tool}}},
		Component: &cdx.Component{
			BOMRef: "image", Type: cdx.ComponentTypePlatform, Name: m.Stack.Name, Version: m.BuildID, Hashes: hashes(c.Disk.SHA256), Properties: &about,
		},
	}
	bom.Components, bom.Dependencies = &components, &[]cdx.Dependency{{Ref: "image", Dependencies: &contains}}
	var b bytes.Buffer
	err = cdx.NewBOMEncoder(&b, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false).EncodeVersion(bom, cdx.SpecVersion1_6)
	return b.Bytes(), err
}

func packageURL(os string, p manifest.Package) string {
	url := packageurl.PackageURL{Type: packageurl.TypeGeneric, Name: p.Name, Version: p.Version}
	qualifiers := map[string]string{}
	switch p.Format {
	case packageurl.TypeDebian, packageurl.TypeRPM:
		url.Type, qualifiers["distro"] = p.Format, os
		url.Namespace, _, _ = strings.Cut(os, "-")
		if name, arch, foreign := strings.Cut(p.Name, ":"); foreign {
			url.Name, qualifiers["arch"] = name, arch
		}
		if epoch, version, has := strings.Cut(p.Version, ":"); has && p.Format == packageurl.TypeRPM {
			url.Version, qualifiers["epoch"] = version, epoch
		}
	case packageurl.TypeConda:
		url.Type, qualifiers["channel"] = p.Format, p.Repository
	}
	url.Qualifiers = packageurl.QualifiersFromMap(qualifiers)
	return url.ToString()
}

func property(name, value string) cdx.Property {
	return cdx.Property{Name: "hpcimage:" + name, Value: value}
}

func hashes(sha256 string) *[]cdx.Hash {
	if sha256 == "" {
		return nil
	}
	return &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: sha256}}
}
