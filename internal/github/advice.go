package github

import "net/http"

// Advice that is attached to faults, telling a person what to do.
const (
	fixToken  = "Give Handoff a valid token for its machine user; this one is missing, expired or revoked."
	fixAppKey = "Check that the GitHub App still exists, give Handoff its current private key, " +
		"and check this machine's clock."
	fixNoIdentity = "Create the GitHub App on the setup page, or give Handoff a valid token for a machine user."
	fixSignIn     = "Sign in again."
	fixAddress    = "Add the addresses of Handoff's servers and workers to the organization's IP allow list on GitHub."
	// FixSingleSignOn is for a person who authorized the App without a session in the organization's single sign-on.
	FixSingleSignOn = "If the organization uses SAML single sign-on, start a session there on GitHub, " +
		"revoke this App under Applications in your GitHub settings, and sign in again."
)

// fix returns what a person can do about an error that retrying will not cure.
func (r *apiError) fix() string {
	switch {
	case r.appIsGone():
		return fixAppKey
	case r.says("saml") && r.holder == machineUser:
		return "Authorize the machine user's token for the organization's single sign-on."
	case r.says("saml") && r.holder == personAccount:
		return FixSingleSignOn
	case r.blocksOurAddress():
		return fixAddress
	case r.says("archived"):
		return "Unarchive the repository, or choose another."
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden || r.status == http.StatusNotFound:
		return r.accessFix()
	case r.status == http.StatusGone && r.says("disabled"):
		return "Turn on Issues in the repository's settings."
	case r.status == http.StatusGone:
		return "It was deleted or has expired on GitHub."
	case r.says("no commits between"):
		return "The branch holds nothing that its base lacks; ask for a change first."
	case r.says("base is invalid"):
		return "The base branch is not on GitHub; restore it, or start again from another."
	case r.says("head is invalid"):
		return "The task's branch is not on GitHub; restore it, or start the task again."
	}
	return "GitHub will refuse this again until what it names is corrected."
}

// accessFix returns the advice for a 401, 403 or 404, which depends on whose credential was refused.
func (r *apiError) accessFix() string {
	needed := r.header.Get("X-Accepted-GitHub-Permissions")
	switch r.holder {
	case anonymous:
		return fixNoIdentity
	case personAccount:
		return fixSignIn
	case machineUser:
		return machineUserFix(r.status, needed)
	default:
		return appFix(r.status, needed)
	}
}

func machineUserFix(status int, needed string) string {
	switch {
	case status == http.StatusUnauthorized:
		return fixToken
	case status == http.StatusNotFound:
		return "Check that it exists, and that the machine user and its token have access to the repository."
	case needed != "":
		return "Give the machine user's token this permission on the repository: " + needed + "."
	}
	return "Give the machine user write access to the repository, and its token the permission for this."
}

func appFix(status int, needed string) string {
	switch {
	case status == http.StatusUnauthorized:
		return fixAppKey
	case status == http.StatusNotFound:
		return "Check that it exists, and that the GitHub App is installed on the repository."
	case needed != "":
		return "Give the GitHub App this permission, and accept the change on its installation: " + needed + "."
	}
	return "Check the GitHub App's permissions, and that its installation has accepted them and is not suspended."
}
