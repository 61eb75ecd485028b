package notify

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"
)

// refusalPause is how long a server is not asked again for what it has refused.
// Frequent failed logins lock an account, and frequent bad addresses get a sender blocked.
const refusalPause = 5 * time.Minute

// smtpAccounts gives the same account to all receivers with the same server and
// user name. Its zero value is ready, and it is safe for concurrent use.
type smtpAccounts struct {
	mu    sync.Mutex
	byKey map[smtpAccountKey]*smtpAccount
}

type smtpAccountKey struct{ address, username string }

// get ignores case, as DNS and mail services do.
func (all *smtpAccounts) get(server smtpServer, username string) *smtpAccount {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byKey == nil {
		all.byKey = map[smtpAccountKey]*smtpAccount{}
	}
	key := smtpAccountKey{strings.ToLower(server.address()), strings.ToLower(username)}
	if all.byKey[key] == nil {
		all.byKey[key] = &smtpAccount{turn: make(chan struct{}, 1), refusals: map[smtpRequest]smtpRefusal{}}
	}
	return all.byKey[key]
}

// smtpAccount is one user of one server, or all who use that server without a login.
// It has one connection at a time, since servers limit them: Microsoft 365 allows three.
type smtpAccount struct {
	// turn is full while a mailer has its turn. Only that mailer may use refusals.
	turn     chan struct{}
	refusals map[smtpRequest]smtpRefusal
}

// smtpRequest is what a server has been asked to accept at one step of a session:
// first a login, then a sender too, and then a recipient too. A corrected setting
// makes a different request, which no earlier refusal holds back.
type smtpRequest struct{ tls, password, sender, recipient string }

type smtpRefusal struct {
	err   error
	until time.Time
}

// awaitTurn reports whether the turn came before ctx ended or giveUp was closed.
// If it did, the caller must call endTurn.
func (a *smtpAccount) awaitTurn(ctx context.Context, giveUp <-chan struct{}) bool {
	select {
	case a.turn <- struct{}{}:
		return true
	case <-giveUp:
		return false
	case <-ctx.Done():
		return false
	}
}

func (a *smtpAccount) endTurn() { <-a.turn }

// noteFailure pauses a request if the server refused it. Other failures tend to pass by themselves.
func (a *smtpAccount) noteFailure(request smtpRequest, err error) {
	if isRefusal(err) {
		a.refusals[request] = smtpRefusal{err, time.Now().Add(refusalPause)}
	}
}

// recentRefusal returns the server's answer to the first of the requests that is paused, or nil.
func (a *smtpAccount) recentRefusal(requests ...smtpRequest) error {
	now := time.Now()
	maps.DeleteFunc(a.refusals, func(_ smtpRequest, r smtpRefusal) bool { return !now.Before(r.until) })
	for _, request := range requests {
		if refusal, isPaused := a.refusals[request]; isPaused {
			return refusal.err
		}
	}
	return nil
}
