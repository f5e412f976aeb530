package armtest

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"strings"
	"time"
)

// JobToken is what a pipeline's job shows to get an assertion at URL/oidc.
const JobToken = "the-jobs-own-token"

// Assertion makes one that is good for a single token, which is how short-lived they are to a long build.
func (s *Server) Assertion() string {
	defer s.lock()()
	text := rand.Text()
	s.assertions[text] = true
	return text
}

// Token makes an access token, as the Azure CLI would have.
func (s *Server) Token() string {
	defer s.lock()()
	token := rand.Text()
	s.tokens[token] = time.Now().Add(s.TokenLife)
	s.history.Tokens++
	return token
}

// assert speaks both GitHub's protocol and that of Azure Pipelines.
func (s *Server) assert(w http.ResponseWriter, r *http.Request) {
	switch query := r.URL.Query(); {
	case r.Header.Get("Authorization") != "Bearer "+JobToken:
		reply(w, refuse(403, "Forbidden", "not this job's token"))
	case r.Method == http.MethodGet && query.Get("audience") != "" && query.Get("audience") == query.Get("expected"):
		reply(w, &answer{status: 200, body: Object{"value": s.Assertion()}})
	case r.Method == http.MethodPost && query.Get("serviceConnectionId") != "":
		reply(w, &answer{status: 200, body: Object{"oidcToken": s.Assertion()}})
	default:
		reply(w, invalid("the audience or the service connection is wrong"))
	}
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	base := s.URL + "/" + Tenant
	if strings.HasSuffix(r.URL.Path, "/openid-configuration") {
		reply(w, &answer{status: 200, body: Object{
			"issuer": base + "/v2.0", "token_endpoint": base + "/oauth2/v2.0/token", "authorization_endpoint": base + "/oauth2/v2.0/authorize",
		}})
		return
	}
	assertion := r.FormValue("client_assertion")
	unlock := s.lock()
	fresh := s.assertions[assertion]
	delete(s.assertions, assertion)
	unlock()
	if r.FormValue("client_id") != ClientID || !strings.Contains(r.FormValue("scope"), s.URL+"/.default") ||
		!fresh && r.FormValue("client_secret") != Secret && !s.signedByApplication(assertion) {
		reply(w, &answer{status: 401, body: Object{"error": "invalid_client", "error_description": "AADSTS700024: the credential is wrong or no longer valid"}})
		return
	}
	reply(w, &answer{status: 200, body: Object{"token_type": "Bearer", "access_token": s.Token(), "expires_in": int(s.TokenLife.Seconds())}})
}

func (s *Server) signedByApplication(jwt string) bool {
	certificate, err := x509.ParseCertificate(s.Certificate)
	cut := strings.LastIndex(jwt, ".")
	if err != nil || cut < 0 {
		return false
	}
	key, sum := certificate.PublicKey.(*rsa.PublicKey), sha256.Sum256([]byte(jwt[:cut]))
	signature, _ := base64.RawURLEncoding.DecodeString(jwt[cut+1:])
	return rsa.VerifyPSS(key, crypto.SHA256, sum[:], signature, nil) == nil || rsa.VerifyPKCS1v15(key, crypto.SHA256, sum[:], signature) == nil
}
