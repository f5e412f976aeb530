//go:generate go tool packer-sdc mapstructure-to-hcl2 -type Spot,GalleryImage,UEFIKeys

// Package azure talks to Azure Resource Manager: it logs in, makes VMs and gallery versions, and removes what it made.
package azure

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"

	"github.com/hpcimage/packer-plugin-hpc/internal/cachedir"
)

// Compute allows a resource 12 reads a minute.
const defaultPollInterval = 5 * time.Second

// Settings say which cloud to call, and as whom. What is empty comes from the environment. docs/azure.md explains them.
type Settings struct {
	SubscriptionID      string `mapstructure:"subscription_id"`
	Login               string `mapstructure:"login"`
	UseAzureCLIAuth     bool   `mapstructure:"use_azure_cli_auth"`
	TenantID            string `mapstructure:"tenant_id"`
	ClientID            string `mapstructure:"client_id"`
	ClientSecret        string `mapstructure:"client_secret"`
	ClientCertPath      string `mapstructure:"client_cert_path"`
	ClientCertPassword  string `mapstructure:"client_cert_password"`
	OIDCRequestURL      string `mapstructure:"oidc_request_url"`
	OIDCRequestToken    string `mapstructure:"oidc_request_token"`
	ServiceConnectionID string `mapstructure:"service_connection_id"`

	CloudEnvironmentName string `mapstructure:"cloud_environment_name"`
	ResourceManagerURL   string `mapstructure:"resource_manager_url"`
	AuthorityURL         string `mapstructure:"authority_url"`

	PollInterval   time.Duration `mapstructure:"poll_interval"`
	StateDirectory string        `mapstructure:"state_directory"`
}

// Secrets lists what must not appear in a log.
func (s Settings) Secrets() []string {
	return slices.DeleteFunc([]string{s.ClientSecret, s.ClientCertPassword, s.OIDCRequestToken}, func(text string) bool { return text == "" })
}

// Check reports every mistake in the settings. It calls nobody.
func (s Settings) Check() error {
	_, err := s.complete()
	return err
}

// complete gives the settings to work with, or every mistake in them.
func (s Settings) complete() (Settings, error) {
	s, err := s.WithDefaults()
	_, cloudErr := s.cloud()
	return s, usage(errors.Join(s.checkLogin(), cloudErr, err))
}

// WithDefaults fills in the environment and the defaults, and chooses the login.
func (s Settings) WithDefaults() (Settings, error) {
	// What the template says outranks whatever else lies about in the environment.
	s.Login = cmp.Or(s.Login, s.impliedLogin(), os.Getenv("HPCIMAGE_AZURE_LOGIN"))
	for variable, field := range map[string]*string{
		"AZURE_SUBSCRIPTION_ID": &s.SubscriptionID, "AZURE_TENANT_ID": &s.TenantID, "AZURE_CLIENT_ID": &s.ClientID,
		"AZURE_CLIENT_SECRET": &s.ClientSecret, "AZURE_CLIENT_CERTIFICATE_PATH": &s.ClientCertPath,
		"AZURE_CLIENT_CERTIFICATE_PASSWORD": &s.ClientCertPassword, "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID": &s.ServiceConnectionID,
		"ACTIONS_ID_TOKEN_REQUEST_URL": &s.OIDCRequestURL, "ACTIONS_ID_TOKEN_REQUEST_TOKEN": &s.OIDCRequestToken,
		"AZURE_ENVIRONMENT": &s.CloudEnvironmentName, "AZURE_AUTHORITY_HOST": &s.AuthorityURL,
		"HPCIMAGE_AZURE_RESOURCE_MANAGER_URL": &s.ResourceManagerURL, "HPCIMAGE_AZURE_STATE_DIRECTORY": &s.StateDirectory,
	} {
		*field = cmp.Or(*field, os.Getenv(variable))
	}
	s.Login = cmp.Or(s.Login, s.impliedLogin(), ambientLogin())

	var pollErr, stateErr error
	if text := os.Getenv("HPCIMAGE_AZURE_POLL_INTERVAL"); s.PollInterval == 0 && text != "" {
		s.PollInterval, pollErr = time.ParseDuration(text)
	}
	if s.PollInterval = cmp.Or(s.PollInterval, defaultPollInterval); pollErr != nil || s.PollInterval < 0 {
		pollErr = errors.New(`poll_interval should be a time such as "5s"`)
	}
	if s.StateDirectory == "" {
		var dir string
		dir, stateErr = cachedir.Find("")
		s.StateDirectory = filepath.Join(dir, "azure")
	}
	return s, errors.Join(pollErr, stateErr)
}

// environment is one of Azure's clouds. Nothing is shared between them.
type environment struct {
	cloud.Configuration
	// federation is the audience of a pipeline's assertion.
	federation string
}

func (s Settings) cloud() (environment, error) {
	var e environment
	switch strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(s.CloudEnvironmentName), "azure"), "cloud") {
	case "", "public":
		e = environment{cloud.AzurePublic, "api://AzureADTokenExchange"}
	case "usgovernment":
		e = environment{cloud.AzureGovernment, "api://AzureADTokenExchangeUSGov"}
	case "china":
		e = environment{cloud.AzureChina, "api://AzureADTokenExchangeChina"}
	default:
		return e, fmt.Errorf("cloud_environment_name is %q, and can be Public, USGovernment or China", s.CloudEnvironmentName)
	}
	for _, address := range []string{s.ResourceManagerURL, s.AuthorityURL} {
		if u, err := url.Parse(address); address != "" && (err != nil || u.Scheme != "https" || u.Host == "") {
			return e, fmt.Errorf("resource_manager_url and authority_url take an https address, and %q is none", address)
		}
	}
	e.ActiveDirectoryAuthorityHost = cmp.Or(s.AuthorityURL, e.ActiveDirectoryAuthorityHost)
	if s.ResourceManagerURL != "" {
		// The token is for that address alone, so that it cannot be used against the public cloud.
		e.Services = map[cloud.ServiceName]cloud.ServiceConfiguration{
			cloud.ResourceManager: {Endpoint: s.ResourceManagerURL, Audience: s.ResourceManagerURL},
		}
	}
	return e, nil
}
