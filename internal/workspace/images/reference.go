package images

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// Worker is the setting that asks for the worker's own toolchains, and no image.
const Worker = "worker"

// Login is a user's name and password, or token, for one registry.
type Login struct {
	// Registry is a host as RegistryOf returns it.
	Registry string
	Username string
	Password string
}

func parse(reference string) (name.Reference, error) {
	parsed, err := name.ParseReference(reference)
	if err != nil || len(reference) > 500 || strings.Contains(reference, "//") || strings.Contains(reference, "..") ||
		strings.HasPrefix(reference, "/") || strings.HasPrefix(reference, ".") {
		return nil, fmt.Errorf("%.200q is not an image's name, such as node:22 or ghcr.io/acme/build:1", reference)
	}
	return parsed, nil
}

// RegistryOf returns the host of the registry that has an image, or an error that says why reference names none.
func RegistryOf(reference string) (string, error) {
	parsed, err := parse(reference)
	if err != nil {
		return "", err
	}
	return strings.ToLower(parsed.Context().RegistryStr()), nil
}

// ParseRegistry returns a registry's host as RegistryOf does, given the host or its address.
func ParseRegistry(address string) (string, error) {
	host := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(address), "https://"), "http://")
	registry, err := name.NewRegistry(strings.TrimSuffix(host, "/"), name.StrictValidation)
	if err != nil {
		return "", fmt.Errorf("%.200q is not a registry's host, such as ghcr.io", address)
	}
	return registry.RegistryStr(), nil
}

// ParseMirror reads the address of a registry that is asked for every image. Its path is put before each image's name.
func ParseMirror(address string) (*url.URL, error) {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	mirror, err := url.Parse(address)
	if err != nil || mirror.Host == "" || mirror.RawQuery != "" || !isSecure(mirror) {
		return nil, errors.New("an https:// address, or an http:// address on this machine")
	}
	mirror.Path = strings.Trim(strings.TrimPrefix(mirror.Path+"/", "/v2/"), "/")
	return mirror, nil
}

// isSecure reports whether nobody on the network can read or change what is sent to an address.
func isSecure(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname())
	return address.Scheme == "https" ||
		address.Scheme == "http" && (ip.IsLoopback() || address.Hostname() == "localhost")
}

// inMirror returns the name that an image has in a mirror.
func inMirror(reference name.Reference, mirror *url.URL) (name.Reference, error) {
	var options []name.Option
	if mirror.Scheme == "http" {
		options = append(options, name.Insecure)
	}
	registry, err := name.NewRegistry(mirror.Host, options...)
	repository := registry.Repo(mirror.Path, reference.Context().RepositoryStr())
	if isPinned(reference) {
		return repository.Digest(reference.Identifier()), err
	}
	return repository.Tag(reference.Identifier()), err
}

func isPinned(reference name.Reference) bool {
	_, isDigest := reference.(name.Digest)
	return isDigest
}
