package firewall

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"
)

const day = 24 * time.Hour

// authority signs the certificates that sandboxes see. Its keys exist only in memory.
type authority struct {
	certificate  *x509.Certificate
	key, leafKey *ecdsa.PrivateKey
	leaves       hostCache[*tls.Certificate]
}

func newAuthority() (a *authority, err error) {
	a = &authority{leaves: hostCache[*tls.Certificate]{lifetime: day}}
	a.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	a.leafKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Handoff firewall authority"},
		NotBefore: time.Now().Add(-day), NotAfter: time.Now().AddDate(10, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, a.key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	a.certificate, err = x509.ParseCertificate(signed)
	return a, err
}

func (a *authority) leaf(host string) (*tls.Certificate, error) {
	return a.leaves.get(host, func() (*tls.Certificate, error) {
		template := &x509.Certificate{
			Subject:   pkix.Name{Organization: []string{"Handoff firewall"}},
			NotBefore: time.Now().Add(-day), NotAfter: time.Now().Add(30 * day),
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = []net.IP{address}
		} else {
			template.DNSNames = []string{host}
		}
		signed, err := x509.CreateCertificate(rand.Reader, template, a.certificate, a.leafKey.Public(), a.key)
		return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: a.leafKey}, err
	})
}
