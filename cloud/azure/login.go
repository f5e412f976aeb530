package azure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

// The ways to log in. Exactly one is tried, so that a failure is about the one that the user meant.
const (
	loginCLI         = "cli"
	loginSecret      = "secret"
	loginCertificate = "certificate"
	loginManaged     = "managed-identity"
	loginWorkload    = "workload-identity"
	loginGitHub      = "github"
	loginPipelines   = "azure-pipelines"
)

func (s Settings) impliedLogin() string {
	switch {
	case s.UseAzureCLIAuth:
		return loginCLI
	case s.ClientSecret != "":
		return loginSecret
	case s.ClientCertPath != "":
		return loginCertificate
	case s.ServiceConnectionID != "":
		return loginPipelines
	case s.OIDCRequestURL != "" && (s.ClientID != "" || os.Getenv("AZURE_CLIENT_ID") != ""):
		return loginGitHub
	}
	return ""
}

// ambientLogin never chooses a managed identity: the host's rights are not to be used by accident.
func ambientLogin() string {
	if os.Getenv("AZURE_FEDERATED_TOKEN_FILE") != "" {
		return loginWorkload
	}
	return loginCLI
}

func (s Settings) checkLogin() error {
	fromEnvironment := func(names ...string) map[string]string {
		values := map[string]string{}
		for _, name := range names {
			values["$"+name] = os.Getenv(name)
		}
		return values
	}
	all := map[string]map[string]string{
		loginCLI: nil, loginManaged: nil,
		loginSecret:      {"client_secret": s.ClientSecret},
		loginCertificate: {"client_cert_path": s.ClientCertPath},
		loginGitHub:      {"oidc_request_url": s.OIDCRequestURL, "oidc_request_token (the job's `id-token: write`)": s.OIDCRequestToken},
		loginWorkload:    fromEnvironment("AZURE_FEDERATED_TOKEN_FILE"),
		loginPipelines:   fromEnvironment("SYSTEM_OIDCREQUESTURI", "SYSTEM_ACCESSTOKEN"),
	}
	all[loginPipelines]["service_connection_id"] = s.ServiceConnectionID
	needs, known := all[s.Login]
	if !known {
		return fmt.Errorf("login is %q, and can be %s", s.Login, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
	if needs != nil {
		needs["tenant_id"], needs["client_id"] = s.TenantID, s.ClientID
	}
	if maps.DeleteFunc(needs, func(_, value string) bool { return value != "" }); len(needs) > 0 {
		return fmt.Errorf("the login %q also needs %s", s.Login, strings.Join(slices.Sorted(maps.Keys(needs)), ", "))
	}
	return nil
}

func (s Settings) credential(e environment, o azcore.ClientOptions) (azcore.TokenCredential, error) {
	// Discovery asks the public cloud about the authority, which a private cloud can neither reach nor is known to.
	private := s.AuthorityURL != ""
	switch s.Login {
	case loginSecret:
		return azidentity.NewClientSecretCredential(s.TenantID, s.ClientID, s.ClientSecret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: o, DisableInstanceDiscovery: private})
	case loginCertificate:
		data, err := os.ReadFile(s.ClientCertPath)
		if err != nil {
			return nil, err
		}
		chain, key, err := azidentity.ParseCertificates(data, []byte(s.ClientCertPassword))
		if err != nil {
			return nil, fmt.Errorf("%s: %w\nGive the certificate with its key, as PEM without a password or as PKCS #12.", s.ClientCertPath, err)
		}
		return azidentity.NewClientCertificateCredential(s.TenantID, s.ClientID, chain, key,
			&azidentity.ClientCertificateCredentialOptions{ClientOptions: o, DisableInstanceDiscovery: private})
	case loginManaged:
		options := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: o}
		if s.ClientID != "" {
			options.ID = azidentity.ClientID(s.ClientID)
		}
		return azidentity.NewManagedIdentityCredential(options)
	case loginWorkload:
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: o, DisableInstanceDiscovery: private, TenantID: s.TenantID, ClientID: s.ClientID,
		})
	case loginGitHub:
		return azidentity.NewClientAssertionCredential(s.TenantID, s.ClientID,
			func(ctx context.Context) (string, error) { return s.gitHubAssertion(ctx, e.federation, o) },
			&azidentity.ClientAssertionCredentialOptions{ClientOptions: o, DisableInstanceDiscovery: private})
	case loginPipelines:
		return azidentity.NewAzurePipelinesCredential(s.TenantID, s.ClientID, s.ServiceConnectionID, os.Getenv("SYSTEM_ACCESSTOKEN"),
			&azidentity.AzurePipelinesCredentialOptions{ClientOptions: o, DisableInstanceDiscovery: private})
	default:
		return azidentity.NewAzureCLICredential(&azidentity.AzureCLICredentialOptions{TenantID: s.TenantID})
	}
}

// gitHubAssertion is called for each token. An assertion lasts minutes, and a build hours.
func (s Settings) gitHubAssertion(ctx context.Context, audience string, o azcore.ClientOptions) (string, error) {
	request, err := runtime.NewRequest(ctx, http.MethodGet, s.OIDCRequestURL)
	if err != nil {
		return "", err
	}
	query := request.Raw().URL.Query()
	query.Set("audience", audience)
	request.Raw().URL.RawQuery = query.Encode()
	request.Raw().Header.Set("Authorization", "Bearer "+s.OIDCRequestToken)
	response, err := plainPipeline(o).Do(request)
	if err != nil {
		return "", fmt.Errorf("asking GitHub for an assertion: %w", err)
	}
	defer response.Body.Close()
	var answer struct{ Value string }
	if runtime.UnmarshalAsJSON(response, &answer) != nil || answer.Value == "" {
		return "", errors.New("GitHub gave no assertion: " + response.Status + "\nGive the job the permission `id-token: write`.")
	}
	return answer.Value, nil
}
