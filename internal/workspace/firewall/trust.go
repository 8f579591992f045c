package firewall

import (
	"crypto/x509"
	_ "embed" // For quietNode.
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// These files hold only the firewall's own CA certificate. A sandbox needs no other, because the proxy signs every
// certificate that the sandbox sees.
const pemFile, javaFile = sandbox.CertificateFile, "ca.p12"

// quietNode is a script that Node.js loads first. The option --disable-warning would stop versions before 20.11.
//
//go:embed quiet_node.cjs
var quietNode []byte

const quietNodeFile = "quiet_node.cjs"

// ownHosts are the sandbox's names for itself. Programs reach them without the proxy.
var ownHosts = []string{"localhost", "127.0.0.1", "::1", "0.0.0.0", "sandbox"}

// writeTrust writes the certificate, as PEM and as a Java trust store, into a new directory that it returns.
// quietNode goes there too.
func writeTrust(parent string, certificate *x509.Certificate) (string, error) {
	javaStore, err := pkcs12.Passwordless.EncodeTrustStore([]*x509.Certificate{certificate}, "")
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "trust-")
	if err != nil {
		return "", err
	}
	encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})
	return dir, errors.Join(os.Chmod(dir, 0o755), os.WriteFile(filepath.Join(dir, pemFile), encoded, 0o644),
		os.WriteFile(filepath.Join(dir, javaFile), javaStore, 0o644),
		os.WriteFile(filepath.Join(dir, quietNodeFile), quietNode, 0o644))
}

func (n network) Trust() string { return n.firewall.trustDir }

func (network) Env(direct ...string) []string {
	direct = slices.Concat(ownHosts, direct)
	env := []string{
		"NODE_USE_ENV_PROXY=1", "NODE_OPTIONS=--require=" + sandbox.TrustDir + "/" + quietNodeFile,
		"JAVA_TOOL_OPTIONS=" + javaOptions(direct),
	}
	set := func(value string, names ...string) {
		for _, name := range names {
			env = append(env, name+"="+value)
		}
	}
	set("http://"+sandbox.ProxyAddress, "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
	set(strings.Join(direct, ","), "NO_PROXY", "no_proxy")
	set(sandbox.TrustDir+"/"+pemFile, "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
		"REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "CONDA_SSL_VERIFY", "DENO_CERT", "AWS_CA_BUNDLE")
	return env
}

func javaOptions(direct []string) string {
	host, port, _ := net.SplitHostPort(sandbox.ProxyAddress)
	return strings.Join([]string{
		"-Dhttp.proxyHost=" + host,
		"-Dhttp.proxyPort=" + port,
		"-Dhttps.proxyHost=" + host,
		"-Dhttps.proxyPort=" + port,
		"-Dhttp.nonProxyHosts=" + strings.Replace(strings.Join(direct, "|"), "::1", "[::1]", 1),
		"-Djavax.net.ssl.trustStore=" + sandbox.TrustDir + "/" + javaFile,
		"-Djavax.net.ssl.trustStoreType=PKCS12",
		"-Daether.connector.http.useSystemProperties=true", // Maven ignores the others without it.
	}, " ")
}
