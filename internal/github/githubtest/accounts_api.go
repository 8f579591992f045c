package githubtest

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

func getViewer(c *call) reply {
	if c.token != nil {
		return notForIntegrations
	}
	return c.server.profile(c.user)
}

func getUser(c *call) reply {
	if user, known := c.server.users[strings.ToLower(c.PathValue("username"))]; known {
		return c.server.profile(user)
	}
	return notFound
}

func (s *Server) profile(user User) reply {
	profile := s.userJSON(user.Login)
	profile["name"] = user.Name
	profile["user_view_type"] = "public"
	if profile["type"] == "Bot" {
		profile["name"] = nil
	}
	fill(profile, nil, "bio blog company email hireable location")
	fill(profile, 0, "followers following public_gists public_repos")
	return ok(fill(profile, time.Unix(user.ID, 0).UTC(), "created_at updated_at"))
}

func getPermission(c *call) reply {
	login := c.PathValue("username")
	if _, known := c.server.users[strings.ToLower(login)]; !known {
		return refuse(http.StatusNotFound, login+" is not a user")
	}
	level := c.repo.effectivePermission(login).String()
	user := fill(c.server.userJSON(login), level, "role_name")
	return ok(object{"permission": level, "role_name": level, "user": user})
}

func (s *Server) userJSON(login string) object {
	user := s.account(login)
	kind := "User"
	if strings.HasSuffix(login, "[bot]") {
		kind = "Bot"
	}
	name := url.PathEscape(user.Login)
	return withLinks(identified(user.ID, object{
		"login": user.Login, "type": kind, "site_admin": false, "gravatar_id": "", "html_url": s.URL + "/" + name,
	}), s.URL+apiPrefix+"/users/"+name,
		"avatar events followers following gists organizations received_events repos starred subscriptions")
}
