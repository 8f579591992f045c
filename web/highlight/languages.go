package highlight

import (
	"strings"
	"sync"
)

// position restricts where a region can start.
type position int

const (
	anywhere position = iota
	afterSpace
	outsideWords
	atLineStart
	// oneCharacter tells 'x' from a lifetime or a type variable.
	oneCharacter
)

// region is a comment or a string. With no end, it runs to the end of the line.
type region struct {
	kind                Kind
	start, end          string
	escapes, spansLines bool
	only                position
}

type language struct {
	// regions are tried in order, so a longer start comes first.
	regions []region
	words   map[string]Kind
	// sigils start a name, joiners continue one, and keyEnd follows a key.
	sigils, joiners, keyEnd string
	anyCase, tags, prose    bool
}

func quoted(quote string, only position) region {
	return region{kind: String, start: quote, end: quote, escapes: true, only: only}
}

func block(kind Kind, start, end string) region {
	return region{kind: kind, start: start, end: end, spansLines: true}
}

// languages is keyed by extension, by whole file name, and by the interpreter after "#!".
var languages = sync.OnceValue(func() map[string]*language {
	all := map[string]*language{}
	add := func(names string, l language, keywords string, regions ...region) {
		l.regions = regions
		l.words = map[string]Kind{}
		for word := range strings.FieldsSeq(keywords) {
			l.words[word] = Keyword
		}
		for word := range strings.FieldsSeq("true false null nil True False None NULL nullptr undefined") {
			l.words[word] = Literal
		}
		for name := range strings.FieldsSeq(names) {
			all[name] = &l
		}
	}
	var (
		code       = language{}
		slashes    = region{kind: Comment, start: "//"}
		stars      = block(Comment, "/*", "*/")
		hash       = region{kind: Comment, start: "#"}
		spacedHash = region{kind: Comment, start: "#", only: afterSpace}
		dashes     = region{kind: Comment, start: "--"}
		markup     = block(Comment, "<!--", "-->")
		double     = quoted(`"`, anywhere)
		single     = quoted("'", anywhere)
		character  = quoted("'", oneCharacter)
		triple     = block(String, `"""`, `"""`)
		backticks  = block(String, "`", "`")
		template   = region{kind: String, start: "`", end: "`", escapes: true, spansLines: true}
	)
	const (
		flow    = "if else for while do switch case default break continue return "
		objects = flow + "class new this try catch finally throw public private protected static import interface " +
			"enum extends "
	)
	add(".go", code, "if else for range switch select case default break continue return goto fallthrough defer go "+
		"func package import type struct interface map chan const var", slashes, stars, double, single, backticks)
	add(".js .jsx .mjs .cjs .ts .tsx .mts .cts #!node", code,
		objects+"function const let var export from as async await yield "+
			"typeof instanceof in of delete void super type implements readonly declare namespace satisfies",
		slashes, stars, double, quoted("'", outsideWords), template)
	add(".py .pyi .bzl #!python", language{sigils: "@"},
		"if elif else for while break continue return def class import from as with "+
			"try except finally raise assert pass lambda yield async await global nonlocal del in is not and or",
		hash, triple, block(String, "'''", "'''"), double, single)
	add(".rb .rake .gemspec gemfile rakefile #!ruby", language{sigils: "@$"},
		"if elsif else unless case when while until for in do end "+
			"begin rescue ensure raise return yield def class module self super require then next break and or not",
		hash, double, single)
	add(".rs", code,
		"if else match for while loop in break continue return fn let mut const static struct enum trait impl type "+
			"where use mod pub crate self Self super as ref move async await dyn unsafe extern",
		slashes, stars, double, character)
	add(".c .h .cc .cpp .cxx .hh .hpp .m .mm", language{sigils: "#"},
		objects+"goto struct union typedef const extern inline volatile sizeof "+
			"void char short int long float double bool signed unsigned auto template typename namespace using "+
			"virtual override constexpr delete",
		slashes, stars, double, character)
	add(".java .cs .kt .kts .scala .groovy .gradle .dart .swift", language{sigils: "@"},
		objects+"package namespace using implements abstract "+
			"final override const readonly void int long boolean bool double var val let fun func def object struct "+
			"record sealed when guard "+
			"in is as async await throws super self internal protocol extension",
		slashes, stars, triple, double, single)
	add(".php", language{sigils: "$"},
		objects+"function fn namespace use echo foreach as elseif match const implements", slashes, stars, double,
		single)
	add(".proto", code,
		"syntax package import option message enum service rpc returns repeated optional oneof map stream reserved",
		slashes, stars, double)
	add(".sh .bash .zsh #!sh #!bash #!zsh", language{sigils: "$", joiners: "-"},
		"if then elif else fi for in while until do done case esac "+
			"function return exit local export readonly set",
		spacedHash, double, region{kind: String, start: "'", end: "'"})
	add("makefile .mk", language{joiners: "-", keyEnd: ":"},
		"ifeq ifneq ifdef ifndef else endif define endef include export", spacedHash, double)
	add("dockerfile containerfile", language{sigils: "$"},
		"FROM AS RUN CMD COPY ADD ENV ARG WORKDIR USER EXPOSE ENTRYPOINT VOLUME LABEL", spacedHash, double)
	add(".sql", language{anyCase: true},
		"select from where and or not in is as on join left inner outer group order by having limit union "+
			"insert into values update set delete create alter drop add table column index unique primary foreign "+
			"key references default "+
			"case when then else end with distinct exists returning",
		dashes, stars, region{kind: String, start: "'", end: "'"})
	add(".lua", code, "if then elseif else end for in while do repeat until function local return break and or not",
		block(Comment, "--[[", "]]"), dashes, double, single)
	add(".tf .hcl", language{keyEnd: "="}, "resource data variable output module provider locals for in if", hash,
		slashes, stars, double)
	add(".json .jsonc", code, "", slashes, double)
	add(".yml .yaml", language{joiners: "-.", keyEnd: ":"}, "", spacedHash, double, quoted("'", outsideWords))
	add(".toml .ini .cfg .env", language{joiners: "-.", keyEnd: "="}, "", spacedHash, triple, double,
		quoted("'", outsideWords))
	add(".css .scss .less", language{sigils: "@$", joiners: "-", keyEnd: ": "}, "", stars, double, single)
	add(".html .htm .xml .svg .vue .svelte", language{tags: true, joiners: "-"}, "", markup, double)
	add(".md .markdown", language{prose: true}, "", markup, region{kind: Keyword, start: "#", only: atLineStart},
		region{kind: String, start: "`", end: "`"})
	return all
})
