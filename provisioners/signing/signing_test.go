package signing

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func newKey(t *testing.T, name string) {
	t.Helper()
	out, err := exec.Command("openssl", "req", "-x509", "-newkey", "rsa:2048", "-subj", "/CN="+name, "-passout", "pass:open sesame",
		"-keyout", name+".key", "-outform", "DER", "-out", name+".der").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestSigning(t *testing.T) {
	t.Chdir(t.TempDir())
	newKey(t, "ours")
	newKey(t, "theirs")
	for _, c := range [][3]string{{"ours.key", "theirs.der", "open sesame"}, {"ours.key", "ours.der", "a wrong word"}, {"ours.key", "ours.key", "open sesame"}} {
		if _, err := Load(t.Context(), c[0], c[1], c[2]); err == nil || strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: %v", c, err)
		}
	}

	if out, err := exec.Command("sh", "-c", "echo 'char x[] __attribute__((section(\".modinfo\"))) = \"name=m\";' | cc -c -x c -o m.ko -").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	plain, _ := os.ReadFile("m.ko")
	module := plain
	for _, name := range []string{"theirs", "ours"} {
		key, err := Load(t.Context(), name+".key", name+".der", "open sesame")
		if err == nil {
			module, err = key.Sign(t.Context(), module)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile("m.ko", module, 0o644); err != nil {
		t.Fatal(err)
	}
	// kmod reads the trailer as the kernel does.
	out, err := exec.Command("/sbin/modinfo", "--field", "signer", "./m.ko").CombinedOutput()
	if inner, _ := unsigned(module); err != nil || string(out) != "ours\n" || !bytes.Equal(inner, plain) {
		t.Errorf("the signer is %q (%v), or the old signature is still there", out, err)
	}
	if _, err := unsigned([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff" + marker)); err == nil {
		t.Error("a signature longer than its module was taken")
	}
}
