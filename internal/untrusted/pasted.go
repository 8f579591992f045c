package untrusted

import "strings"

// Pasted drops the spaces and invisible characters that copying from a page or a file adds to a value.
func Pasted(text string) string { return strings.TrimSpace(Visible(text)) }
