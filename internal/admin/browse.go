package admin

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/registry"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

const offersPerPage = 20

// RegistryPage is one page of the MCP registry that a repository uses.
type RegistryPage struct {
	// URL is empty for Handoff's own catalogue.
	URL    string
	Offers []Offer
	// Next is the cursor of the following page, if there is one.
	Next string
	// Outage says why the registry did not answer. It is empty if the registry did.
	Outage string
}

// Offer is an MCP server that a registry lists, with what adding it to the repository would involve.
type Offer struct {
	registry.Item
	// Entry is what would go into the configuration, and Needs the secrets and variables that it refers to.
	Entry json.RawMessage
	Needs []string
	// Obstacle says why the server cannot be added, if it cannot.
	Obstacle string
	// Added means that the repository's configuration already has the server.
	Added bool
}

// BrowseRegistry searches the MCP registry that a repository uses.
func (s *Repositories) BrowseRegistry(ctx context.Context, name, search, cursor string) (page RegistryPage, err error) {
	repo, address, err := s.registryOf(ctx, name)
	if err != nil {
		return page, err
	}
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	items, next, outage := s.Settings.Registry(address).List(ctx, untrusted.Pasted(search), cursor, offersPerPage)
	page = RegistryPage{URL: address, Next: next}
	if outage != nil {
		page.Outage = untrusted.Sentence(untrusted.Line(fault.Explain(outage), 400))
	}
	configured, _ := repoconfig.ParseMCP("", []byte(cmp.Or(repo.MCPConfiguration, "{}")))
	for _, item := range items {
		offer := Offer{Item: item}
		var unusable error
		_, offer.Entry, offer.Needs, unusable = item.Server.Configuration()
		if unusable != nil {
			offer.Obstacle = untrusted.Sentence(unusable.Error())
		}
		for _, server := range configured {
			offer.Added = offer.Added || server.Name == item.Server.Name
		}
		page.Offers = append(page.Offers, offer)
	}
	return page, nil
}

// AddFromRegistry puts a version of a registry's server into a repository's MCP configuration, under its registry ID.
func (s *Repositories) AddFromRegistry(ctx context.Context, by store.User, name, server, version string) error {
	trial, address, err := s.registryOf(ctx, name)
	if err != nil {
		return err
	}
	item, err := s.Settings.Registry(address).Get(ctx, server, version)
	if err != nil {
		return refuse.Because("", err)
	}
	key, entry, _, err := item.Server.Configuration()
	if err != nil {
		return refuse.Because("", err)
	}
	// The change is tried on a copy first, because the check for secrets reads the database and so cannot run under the
	// lock.
	add := func(repo *store.Repository) error { return addServer(repo, by, key, entry) }
	if err := add(&trial); err != nil {
		return err
	}
	if err := s.checkMCPSecrets(ctx, trial); err != nil {
		return err
	}
	_, err = s.Store.ChangeRepository(ctx, trial.Name, add)
	return err
}

// registryOf returns a repository and the address of its MCP registry, from the lowest level of policy that names one.
// An empty address means Handoff's own catalogue.
func (s *Repositories) registryOf(ctx context.Context, name string) (repo store.Repository, address string, err error) {
	repo, err = s.Repository(ctx, name)
	if err != nil {
		return repo, "", err
	}
	stack, err := s.Settings.Policy(ctx, repo)
	return repo, cmp.Or(stack.Repository.RegistryURL, stack.Organization.RegistryURL, stack.Instance.RegistryURL), err
}
