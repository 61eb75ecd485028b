package notify

// Post is a message that its service lets lagwatch edit and reply to. Its JSON is part of the state file's format.
type Post struct {
	Channel string `json:"channel"`
	ID      string `json:"id"`
	// SentTo is the channel as it was configured then, which may be a name.
	SentTo string `json:"sent_to"`
}

// Edit is the part of a message that brings an earlier post up to date.
type Edit struct {
	Post Post
	// Whole is what the post is to say: every incident that it began with, as it stands now.
	Whole *Message
	// Only says that there is no news, so nothing else is sent.
	Only bool
}
