// Package catalogue holds facts about well-known models: what they cost, and what they can do.
//
// `make catalogue` rewrites models.jsonl from two collections, both under the MIT licence: genai-prices, copyright
// Pydantic Services Inc., and Catwalk, copyright Charmbracelet, Inc. NOTICE has the licence's text.
package catalogue

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"strings"
	"sync"
)

// Seller is a service that publishes its prices. It is empty for any other server.
type Seller string

// The sellers.
const (
	Anthropic Seller = "anthropic"
	// AnthropicRegional is Claude in one region of Bedrock or Vertex, which costs more than it does worldwide.
	AnthropicRegional Seller = "anthropic-regional"
	OpenAI            Seller = "openai"
	Google            Seller = "google"
	XAI               Seller = "xai"
	DeepSeek          Seller = "deepseek"
	Mistral           Seller = "mistral"
	Groq              Seller = "groq"
	OpenRouter        Seller = "openrouter"
)

// Abilities are what a model can do. A zero field is unknown.
type Abilities struct {
	// Window is how many tokens a request may hold, and Output how many a reply may.
	Window int  `json:"window"`
	Output int  `json:"output"`
	Blind  bool `json:"blind"`
	// Efforts is empty, but not nil, for a model that is known to take no effort.
	Efforts []string `json:"efforts"`
}

// Rates are in US dollars for a million tokens.
type Rates struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
}

// Price is what a seller charges for a model.
type Price struct {
	// Rates is nil if the price is unknown.
	Rates *Rates `json:"price"`
	// LongRates, if set, apply to the whole of a call whose prompt has more than LongAbove tokens.
	LongRates *Rates `json:"long_price"`
	LongAbove int    `json:"long_above"`
}

type entry struct {
	Abilities
	Price
}

//go:embed models.jsonl
var table string

type lookup struct {
	seller Seller
	name   string
}

// found holds each lookup's *entry, or nil for an unknown model. Every model call asks several times.
var found sync.Map

func find(seller Seller, name string) (entry, bool) {
	key := lookup{seller, name}
	e, ok := found.Load(key)
	if !ok {
		e = search(seller, name)
		found.Store(key, e)
	}
	if e, _ := e.(*entry); e != nil {
		return *e, true
	}
	return entry{}, false
}

// search prefers the entry with the name, then the one without a date, and then the first dated one of the same model.
// It decodes only that line, since every run starts by asking.
func search(seller Seller, name string) *entry {
	name = plain(name)
	family := undated(name)
	var exact, withoutDate, dated string
	start := `{"seller":"` + string(seller) + `","name":"`
	for line := range strings.Lines(table) {
		rest, isSellers := strings.CutPrefix(line, start)
		if !isSellers {
			continue
		}
		listed, _, _ := strings.Cut(rest, `"`)
		listed = plain(listed)
		switch {
		case listed == name:
			exact = line
		case listed == family:
			withoutDate = line
		case dated == "" && strings.HasPrefix(listed, family) && undated(listed) == family:
			dated = line
		}
	}
	var e *entry
	_ = json.Unmarshal([]byte(cmp.Or(exact, withoutDate, dated)), &e) // With no line, e stays nil.
	return e
}

// PriceOf returns what a seller charges for a model. A name alone gives no price, because any server can use any name.
func PriceOf(seller Seller, name string) Price {
	e, ok := find(seller, name)
	if !ok && seller == AnthropicRegional {
		return PriceOf(Anthropic, name)
	}
	return e.Price
}

// AbilitiesOf returns what a model can do at a seller.
func AbilitiesOf(seller Seller, name string) Abilities { return describe(seller, name).Abilities }

// UsualRates returns what the seller, or else the model's maker, charges for it, or nil. It is not the price on another
// server, but its proportions are likely to hold there.
func UsualRates(seller Seller, name string) *Rates { return describe(seller, name).Rates }

// UsualLongAbove returns the size of prompt above which the seller, or else the model's maker, charges more, or zero. A
// gateway passes that price on.
func UsualLongAbove(seller Seller, name string) int {
	return cmp.Or(PriceOf(seller, name).LongAbove, describe(seller, name).LongAbove)
}

// describe returns a model's entry at a seller, or else at its maker. That suits a model whose weights are not public,
// which is the same behind any gateway. The limits of other models differ from server to server.
func describe(seller Seller, name string) entry {
	for _, s := range []Seller{seller, Anthropic, OpenAI, Google, XAI} {
		if e, _ := find(s, name); e.Window > 0 {
			return e
		}
	}
	return entry{}
}
