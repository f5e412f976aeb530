package validate

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

// readCertificate takes PEM or DER. From a PEM file that also holds the key, it takes the certificate alone.
func readCertificate(path string) (*x509.Certificate, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the certificate: %w", err)
	}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			data = block.Bytes
			break
		}
	}
	certificate, err := x509.ParseCertificate(data)
	if err != nil {
		return nil, fmt.Errorf("%s is not an X.509 certificate in PEM or DER\nGive the certificate that belongs to the modules' key, not the key.", path)
	}
	return certificate, nil
}

// checkSecureBoot makes sure that an unsigned module would have been refused, or loading proves nothing.
func (t trial) checkSecureBoot(ctx context.Context, m *machine) report.Check {
	const variable = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
	// Each file may be absent, and the variable's value follows four bytes of attributes.
	result, err := m.Run(ctx, m.asRoot("sh", "-c", `od -An -j4 -tu1 "$0"; cat "$@"`, variable,
		"/sys/module/module/parameters/sig_enforce", "/sys/kernel/security/lockdown")...)
	if err != nil {
		return report.Check{ID: secureBootID, Status: report.Skip, Evidence: err.Error()}
	}
	return judgeSecureBoot(strings.Fields(string(result.Stdout)), t.certificates)
}

func judgeSecureBoot(words []string, certificates []*x509.Certificate) report.Check {
	if len(words) == 0 || words[0] != "1" {
		return report.Check{ID: secureBootID, Status: report.Skip, Evidence: "the guest does not show that its firmware enforces Secure Boot"}
	}
	trusted := "Microsoft's keys"
	for _, c := range certificates {
		trusted += fmt.Sprintf(" and the owner key %q", c.Subject.CommonName)
	}
	for _, word := range words {
		if word == "Y" || word == "[integrity]" || word == "[confidentiality]" {
			return report.Check{ID: secureBootID, Status: report.Pass,
				Evidence: "the firmware enforced Secure Boot with " + trusted + ", and the kernel takes only signed modules"}
		}
	}
	return imageFault(secureBootID, "secure-boot-not-enforced", "the firmware enforced Secure Boot, and the kernel takes unsigned modules all the same",
		"boot the distribution's signed kernel through shim, or add module.sig_enforce=1 to its arguments")
}
