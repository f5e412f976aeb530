package azure_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/armtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, status exit.Status, says string) {
	t.Helper()
	if err == nil || exit.Of(err) != status || !strings.Contains(err.Error(), says) {
		t.Errorf("want status %d and %q, got status %d: %v", status, says, exit.Of(err), err)
	}
}

func quiet(string) {}

func connect(t *testing.T, settings azure.Settings) *azure.Client {
	t.Helper()
	client, err := azure.Connect(settings, "", quiet)
	must(t, err)
	return client
}

func put(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, data, 0o700))
	return path
}

// certificate returns it in DER, and a file that holds it with its key.
func certificate(t *testing.T) ([]byte, string) {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	return der, put(t, "both.pem", append(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...))
}

// The managed identity is left out: it would call the host's metadata address.
func TestEachLoginIsChosenFromWhatIsSetAndWorks(t *testing.T) {
	for login, prepare := range map[string]func(*testing.T, *armtest.Server, *azure.Settings){
		"secret": func(t *testing.T, _ *armtest.Server, _ *azure.Settings) {
			t.Setenv("AZURE_CLIENT_SECRET", armtest.Secret)
		},
		"certificate": func(t *testing.T, s *armtest.Server, settings *azure.Settings) {
			t.Setenv("AZURE_CLIENT_SECRET", "another application's")
			s.Certificate, settings.ClientCertPath = certificate(t)
		},
		"cli": func(t *testing.T, s *armtest.Server, _ *azure.Settings) {
			script := fmt.Sprintf("#!/bin/sh\necho '{\"accessToken\": %q, \"expires_on\": %d}'", s.Token(), time.Now().Add(time.Hour).Unix())
			t.Setenv("PATH", filepath.Dir(put(t, "az", []byte(script))))
		},
		"workload-identity": func(t *testing.T, s *armtest.Server, _ *azure.Settings) {
			t.Setenv("AZURE_FEDERATED_TOKEN_FILE", put(t, "token", []byte(s.Assertion())))
		},
		"github": func(t *testing.T, s *armtest.Server, settings *azure.Settings) {
			settings.CloudEnvironmentName = "USGovernment"
			t.Setenv("ACTIONS_ID_TOKEN_REQUEST_URL", s.URL+"/oidc?expected=api://AzureADTokenExchangeUSGov")
			t.Setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", armtest.JobToken)
		},
		"azure-pipelines": func(t *testing.T, s *armtest.Server, settings *azure.Settings) {
			settings.ServiceConnectionID = "a-connection"
			t.Setenv("SYSTEM_OIDCREQUESTURI", s.URL+"/oidc")
			t.Setenv("SYSTEM_ACCESSTOKEN", armtest.JobToken)
		},
	} {
		t.Run(login, func(t *testing.T) {
			clearEnvironment(t)
			s := armtest.Start(t)
			image, settings := s.Define("image", ""), s.Settings()
			settings.Login, settings.ClientSecret = "", ""
			prepare(t, s, &settings)
			inPipeline := login == "github" || login == "azure-pipelines"
			if inPipeline {
				s.TokenLife = 2 * time.Second
			}
			var said string
			client, err := azure.Connect(settings, "", func(line string) { said += line })
			must(t, err)
			if !strings.Contains(said, fmt.Sprintf("%q", login)) {
				t.Fatalf("it says: %s", said)
			}
			_, err = client.Definition(t.Context(), image.ID())
			if must(t, err); inPipeline {
				// The server takes each assertion once.
				time.Sleep(s.TokenLife)
				_, err = client.Definition(t.Context(), image.ID())
				if must(t, err); s.History().Tokens != 2 {
					t.Errorf("it got %d tokens", s.History().Tokens)
				}
			}
		})
	}
}

func clearEnvironment(t *testing.T) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.Contains(name, "AZURE") || strings.HasPrefix(name, "ACTIONS_ID_") || strings.HasPrefix(name, "SYSTEM_") {
			t.Setenv(name, "")
		}
	}
}

func TestMistakesInTheSettings(t *testing.T) {
	clearEnvironment(t)
	for says, settings := range map[string]azure.Settings{
		"can be azure-pipelines, certificate": {Login: "password"},
		"also needs client_id, tenant_id":     {ClientSecret: "x"},
		"id-token: write":                     {Login: "github", TenantID: "t", ClientID: "c"},
		"$SYSTEM_ACCESSTOKEN":                 {ServiceConnectionID: "x"},
		"Public, USGovernment or China":       {CloudEnvironmentName: "Germany"},
		"take an https address":               {ResourceManagerURL: "http://127.0.0.1"},
		"poll_interval":                       {PollInterval: -1},
	} {
		refused(t, settings.Check(), exit.Usage, says)
	}
}

// Connecting calls nobody, so these name the real addresses and reach none.
func TestSovereignClouds(t *testing.T) {
	clearEnvironment(t)
	for name, host := range map[string]string{"": "management.azure.com", "AzureUSGovernmentCloud": "management.usgovcloudapi.net", "china": "management.chinacloudapi.cn"} {
		var said string
		_, err := azure.Connect(azure.Settings{CloudEnvironmentName: name, StateDirectory: t.TempDir()}, armtest.Subscription, func(line string) { said = line })
		if must(t, err); !strings.Contains(said, "https://"+host) {
			t.Errorf("%q: %s", name, said)
		}
	}
}

func TestWrongSecretIsNamedAndNotShown(t *testing.T) {
	t.Parallel()
	s := armtest.Start(t)
	settings := s.Settings()
	settings.ClientSecret = "hunter2"
	_, err := connect(t, settings).Definition(t.Context(), s.Define("image", "").ID())
	if refused(t, err, exit.Usage, "AADSTS"); strings.Contains(fmt.Sprint(err), "hunter2") {
		t.Error(err)
	}
}

// The server fails the test if a call comes early.
func TestThrottlingIsObeyed(t *testing.T) {
	t.Parallel()
	s := armtest.Start(t)
	var calls atomic.Int32
	s.Intercept = func(armtest.Call) armtest.Fault {
		switch n := calls.Add(1); {
		case n == 1:
			return armtest.Fault{Status: 429, Code: "TooManyRequests", RetryAfter: time.Second}
		case n < 7:
			return armtest.Fault{Status: 429, Code: "RetryableErrorDueToAnotherOperation"}
		}
		return armtest.Fault{}
	}
	_, err := connect(t, s.Settings()).Definition(t.Context(), s.Define("image", "").ID())
	must(t, err)
}
