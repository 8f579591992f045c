package githubtest

import (
	"net/http"
	"net/url"
	"strings"
)

func getViewer(c *call) reply {
	viewer := c.server.userJSON(c.user.Login)
	viewer["name"], viewer["user_view_type"] = c.user.Name, "public"
	fill(viewer, nil, "bio blog company email hireable location")
	fill(viewer, 0, "followers following public_gists public_repos")
	return ok(fill(viewer, now(), "created_at updated_at"))
}

func getPermission(c *call) reply {
	login := c.PathValue("username")
	if _, known := c.server.users[strings.ToLower(login)]; !known {
		return refuse(http.StatusNotFound, login+" is not a user")
	}
	level := c.repo.permission(login).String()
	return ok(object{"permission": level, "role_name": level, "user": fill(c.server.userJSON(login), level, "role_name")})
}

func (s *Server) userJSON(login string) object {
	user, kind := s.account(login), "User"
	if strings.HasSuffix(login, "[bot]") {
		kind = "Bot"
	}
	name := url.PathEscape(user.Login)
	return withLinks(identified(user.ID, object{
		"login": user.Login, "type": kind, "site_admin": false, "gravatar_id": "", "html_url": s.URL + "/" + name,
	}), s.URL+apiPrefix+"/users/"+name,
		"avatar events followers following gists organizations received_events repos starred subscriptions")
}
