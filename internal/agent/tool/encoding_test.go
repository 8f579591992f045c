package tool

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEditWritesNoUTF8IntoAnotherEncoding(t *testing.T) {
	for name, c := range map[string]struct{ content, old, new, cause string }{
		"Windows-1252":      {"a\ncaf\xe9 = 1\n", "1", "é", "not UTF-8 (see line 2)"},
		"as view shows it":  {"caf\xe9 = 1\n", "caf\uFFFD", "tea", "not UTF-8"},
		"Shift-JIS":         {"\x93\xfa\x96\x7b = 1\n", "1", "語", "Shift-JIS"},
		"half a character":  {"\x95\x5c = 1\n", `\`, "/", "middle of a two-byte character"},
		"ISO-2022-JP":       {"\x1b$BF|\x1b(B = 1\n", "1", "語", "ISO-2022-JP"},
		"UTF-16":            {"\xff\xfea\x00", "a", "b", "UTF-16"},
		"declared in XML":   {`<?xml version="1.0" encoding="Shift_JIS"?><b>x</b>`, ">x<", ">語<", "Shift_JIS"},
		"declared in a .py": {"#!/bin/python\n# -*- coding: cp1252 -*-\nx = 7\n", "7", "'é'", "cp1252"},
	} {
		b := newBench(t, map[string]string{"f": c.content})
		assert.Contains(t, b.fails("edit", args{"path": "f", "old_str": c.old, "new_str": c.new}), c.cause, name)
		assert.Equal(t, c.content, b.read("f"), name)
	}

	b := newBench(t, map[string]string{"sjis": "\x95\x5c = 1\n", "utf8": "# coding: utf-8\nx = 1\n"})
	b.ok("edit", args{"path": "sjis", "old_str": "= 1", "new_str": "= 2"})
	assert.Equal(t, "\x95\x5c = 2\n", b.read("sjis"))
	b.ok("edit", args{"path": "utf8", "old_str": "1", "new_str": "é"})
}
