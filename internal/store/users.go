package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/task"
)

// User is someone who can sign in.
type User struct {
	ID      int64
	Name    string
	Email   string
	IsAdmin bool
	// These are set for someone who signs in with GitHub. The ID identifies them, because a login can be renamed and
	// reused.
	GitHubURL string `gorm:"column:github_url"`
	GitHubID  int64  `gorm:"column:github_id"`
	Login     string
	// These are set for someone who signs in with OpenID Connect. GroupNames has one group on each line, as the
	// provider named them at ConfirmedAt, in Unix milliseconds.
	Issuer, Subject string
	GroupNames      string
	ConfirmedAt     int64
	// RefreshToken is encrypted. It is empty if the provider can be asked about the person only when they sign in.
	RefreshToken string
	// IsHeld means that a restore has brought the person back, and that no admin has confirmed them yet.
	IsHeld bool
}

// Invited reports whether the person signs in with a link, and so has the roles that an admin gave them.
func (u User) Invited() bool { return u.GitHubID == 0 && u.Subject == "" }

// Acting returns the user as an actor for the audit log.
func (u User) Acting(via string) audit.Actor { return audit.Actor{ID: u.ID, Name: u.Name, Via: via} }

// Is reports whether a task's person is this user. Tasks record someone who signs in with GitHub by their GitHub ID, or
// by their Handoff ID while Handoff is connected to a different GitHub host.
func (u User) Is(person task.Person) bool {
	return person.ID != 0 && (person.CreatorID() == -u.ID || person.CreatorID() == u.GitHubID)
}

// TokenKind says what a token is good for.
type TokenKind string

// The kinds of token.
const (
	SignInLink     TokenKind = "link"
	BrowserSession TokenKind = "session"
	personalToken  TokenKind = "api"
)

// tokenRow stores only a token's hash, so that a copy of the database cannot be used to sign in.
type tokenRow struct {
	Hash      string `gorm:"primaryKey"`
	Kind      TokenKind
	UserID    int64
	ExpiresAt int64
	IsHeld    bool
	// Only personal tokens have these.
	Name             string
	IssuedAt, UsedAt int64
}

func (tokenRow) TableName() string { return "tokens" }

// FirstAdmin returns the built-in admin, whom `handoff login-link` and HANDOFF_ADMIN_TOKEN sign in as.
func (s *Store) FirstAdmin(ctx context.Context) (User, error) {
	return gorm.G[User](s.reader).Where("is_admin").First(ctx)
}

// SaveUser stores a user's name and address.
func (s *Store) SaveUser(ctx context.Context, user User) error {
	return s.write(ctx, func(tx *transaction) error {
		tx.audit("person.renamed", Instance, user.label()+" "+user.Email)
		return tx.Select("name", "email").Updates(&user).Error
	})
}

// IssueToken returns a new token for a user, or ErrHeld.
func (s *Store) IssueToken(ctx context.Context, kind TokenKind, userID int64, life time.Duration) (string, error) {
	token := rand.Text()
	return token, s.write(ctx, func(tx *transaction) error {
		var user User
		if err := found(tx.Take(&user, "id = ?", userID).Error); err != nil {
			return err
		}
		if user.IsHeld {
			return ErrHeld
		}
		if kind == BrowserSession {
			tx.actor = user.Acting(audit.ViaBrowser)
			tx.audit("person.signed_in", Instance, "")
		} else {
			tx.audit("person.link_issued", Instance, user.label())
		}
		expires := tx.now.Add(life).UnixMilli()
		return tx.Create(&tokenRow{Hash: hashOf(token), Kind: kind, UserID: userID, ExpiresAt: expires}).Error
	})
}

// TokenUser returns the token's owner. It returns ErrNotFound if the token is unknown, spent or expired, or ErrHeld.
func (s *Store) TokenUser(ctx context.Context, kind TokenKind, token string) (User, error) {
	user, _, err := s.lookUpToken(ctx, kind, token)
	return user, err
}

func (s *Store) lookUpToken(ctx context.Context, kind TokenKind, token string) (user User, row tokenRow, err error) {
	if err := s.liveTokens(ctx, kind).Take(&row, "hash = ?", hashOf(token)).Error; err != nil {
		return user, row, found(err)
	}
	if row.IsHeld {
		return user, row, ErrHeld
	}
	user, err = s.User(ctx, row.UserID)
	return user, row, err
}

func (s *Store) liveTokens(ctx context.Context, kind TokenKind) *gorm.DB {
	return s.read(ctx).Where("kind = ? AND expires_at > ?", kind, time.Now().UnixMilli())
}

// SpendToken deletes a token. If several callers race, all but one get ErrNotFound.
func (s *Store) SpendToken(ctx context.Context, token string) error {
	return s.write(ctx, func(tx *transaction) error {
		return touched(tx.Delete(&tokenRow{}, "hash = ?", hashOf(token)), ErrNotFound)
	})
}

// SpendTokensOf deletes all of a user's tokens of one kind.
func (s *Store) SpendTokensOf(ctx context.Context, userID int64, kind TokenKind) error {
	return s.write(ctx, func(tx *transaction) error {
		return tx.Delete(&tokenRow{}, "user_id = ? AND kind = ?", userID, kind).Error
	})
}

func hashOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
