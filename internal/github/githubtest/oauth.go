package githubtest

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// authorization is a person's consent to an App.
type authorization struct {
	app                 *App
	user                User
	redirect, challenge string
	// refresh is the refresh token. It works once, even after the access token has expired.
	refresh string
	expired bool
}

// authorizePage shows a button for each person, and asks for no password.
func (s *Server) authorizePage(w http.ResponseWriter, req *http.Request) {
	query := req.URL.Query()
	app := s.findApp(func(a *App) bool { return a.ClientID == query.Get("client_id") })
	if app == nil {
		http.NotFound(w, req)
		return
	}
	redirect := cmp.Or(query.Get("redirect_uri"), cmp.Or(app.callbacks...))
	challenge := query.Get("code_challenge")
	user, chosen := s.users[strings.ToLower(req.PostFormValue(choiceField))]
	switch {
	case !slices.Contains(app.callbacks, redirect):
		http.Error(w, "The redirect_uri is not associated with this application.", http.StatusBadRequest)
	case challenge != "" && (query.Get("code_challenge_method") != "S256" || len(challenge) != 43):
		http.Error(w, "The code_challenge must be 43 characters long, and its method S256.", http.StatusBadRequest)
	case chosen:
		code := rand.Text()
		s.signInCodes[code] = authorization{app: app, user: user, redirect: redirect, challenge: challenge}
		sendBack(w, req, redirect, code)
	default:
		people := filter(slices.Sorted(maps.Keys(s.users)),
			func(login string) bool { return !strings.HasSuffix(login, "[bot]") })
		prompt{Title: "Sign in to " + app.Slug, Note: "Choose who you are.", Choices: people}.show(w)
	}
}

// Authorize opens a sign-in URL as a person and consents. It returns the URL that the browser is redirected to.
func (s *Server) Authorize(as User, authorizeURL string) (string, error) {
	return s.click(authorizeURL, url.Values{choiceField: {as.Login}})
}

// RevokeAuthorization invalidates the tokens that a person gave the App.
func (a *App) RevokeAuthorization(by User) {
	a.change(func() {
		maps.DeleteFunc(a.server.userTokens,
			func(_ string, given authorization) bool { return given.app == a && given.user.ID == by.ID })
		a.server.emit(by, "github_app_authorization", object{"action": "revoked"})
	})
}

// ExpireUserTokens makes people's access tokens expire now. Their refresh tokens stay valid.
func (s *Server) ExpireUserTokens() {
	s.mu.Lock()
	defer s.unlock()
	for token, given := range s.userTokens {
		given.expired = true
		s.userTokens[token] = given
	}
}

// exchangeCode is the OAuth token endpoint. Like GitHub, it responds 200 even when it refuses, and sends a form unless
// it is asked for JSON.
func (s *Server) exchangeCode(w http.ResponseWriter, req *http.Request) {
	answer := s.redeem(req)
	if strings.Contains(req.Header.Get("Accept"), "application/json") {
		ok(answer).write(w)
		return
	}
	form := url.Values{}
	for name, value := range answer {
		form.Set(name, fmt.Sprint(value))
	}
	w.Header().Set("Content-Type", "application/x-www-form-urlencoded")
	fmt.Fprint(w, form.Encode())
}

func (s *Server) redeem(req *http.Request) object {
	failure := func(code, description string) object { return object{"error": code, "error_description": description} }
	app := s.findApp(func(a *App) bool {
		return a.ClientID == req.FormValue("client_id") && a.ClientSecret == req.FormValue("client_secret")
	})
	if app == nil {
		return failure("incorrect_client_credentials", "The client_id and/or client_secret passed are incorrect.")
	}
	if req.FormValue("grant_type") == "refresh_token" {
		for token, given := range s.userTokens {
			if given.app == app && given.refresh == req.FormValue("refresh_token") {
				delete(s.userTokens, token)
				return s.issueUserToken(given)
			}
		}
		return failure("bad_refresh_token", "The refresh token passed is incorrect or expired.")
	}
	given := s.signInCodes[req.FormValue("code")]
	delete(s.signInCodes, req.FormValue("code"))
	proof := sha256.Sum256([]byte(req.FormValue("code_verifier")))
	switch {
	case given.app != app:
		return failure("bad_verification_code", "The code passed is incorrect or expired.")
	case cmp.Or(req.FormValue("redirect_uri"), given.redirect) != given.redirect:
		return failure("redirect_uri_mismatch",
			"The redirect_uri MUST match the registered callback URL for this application.")
	case given.challenge != "" && given.challenge != base64.RawURLEncoding.EncodeToString(proof[:]):
		return failure("invalid_grant", "The code_verifier does not match the code_challenge.")
	}
	return s.issueUserToken(given)
}

func (s *Server) issueUserToken(given authorization) object {
	token := "ghu_" + rand.Text()
	given.refresh = "ghr_" + rand.Text()
	given.expired = false
	s.userTokens[token] = given
	return object{
		"access_token": token, "expires_in": 28800, "token_type": "bearer", "scope": "",
		"refresh_token": given.refresh, "refresh_token_expires_in": 15897600,
	}
}
