package untrusted

// Masked returns text whole but for its secrets. If invisible characters disguise a secret, they are removed so that it
// can be masked.
func Masked(text string, mask func(string) string) string {
	text = mask(text)
	visible := Visible(text)
	if visible == text {
		return text
	}
	if masked := mask(visible); masked != visible {
		return masked
	}
	return text
}
