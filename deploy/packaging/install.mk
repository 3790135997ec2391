# make install, make uninstall and make deb. The Makefile includes this file.

PREFIX  ?= /usr/local
BINDIR  ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR  ?= $(DATADIR)/man
DOCDIR  ?= $(DATADIR)/doc/slicewise
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR  ?= $(DATADIR)/zsh/site-functions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d

# They keep their paths, so that the manual's links lead somewhere.
DOCUMENTS = README.md $(shell find docs config -type f)

.PHONY: install uninstall deb

$(BUILD)/slicewise.1: $(BUILD)/slicewise
	@echo "MAN  $@"
	@$< __man-page >$@.new && mv $@.new $@

install: $(BUILD)/slicewise $(BUILD)/slicewise.1
	install -D -m 755 $(BUILD)/slicewise "$(DESTDIR)$(BINDIR)/slicewise"
	ln -sf slicewise "$(DESTDIR)$(BINDIR)/kubectl-slicewise"
	ln -sf slicewise "$(DESTDIR)$(BINDIR)/kubectl_complete-slicewise"
	install -D -m 644 $(BUILD)/slicewise.1 "$(DESTDIR)$(MANDIR)/man1/slicewise.1"
	ln -sf slicewise.1 "$(DESTDIR)$(MANDIR)/man1/kubectl-slicewise.1"
	install -D -m 644 deploy/packaging/completion.bash "$(DESTDIR)$(BASHDIR)/slicewise"
	install -D -m 644 deploy/packaging/completion.zsh "$(DESTDIR)$(ZSHDIR)/_slicewise"
	install -D -m 644 deploy/packaging/completion.fish "$(DESTDIR)$(FISHDIR)/slicewise.fish"
	@echo 'install the manual in "$(DESTDIR)$(DOCDIR)"'
	@for file in $(DOCUMENTS); do \
	    install -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; \
	done

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/slicewise" "$(DESTDIR)$(BINDIR)/kubectl-slicewise" \
	    "$(DESTDIR)$(BINDIR)/kubectl_complete-slicewise" \
	    "$(DESTDIR)$(MANDIR)/man1/slicewise.1" "$(DESTDIR)$(MANDIR)/man1/kubectl-slicewise.1" \
	    "$(DESTDIR)$(BASHDIR)/slicewise" "$(DESTDIR)$(ZSHDIR)/_slicewise" \
	    "$(DESTDIR)$(FISHDIR)/slicewise.fish"
	@echo 'remove the manual from "$(DESTDIR)$(DOCDIR)"'
	@for file in $(DOCUMENTS); do rm -f "$(DESTDIR)$(DOCDIR)/$$file" || exit; done
	@test ! -d "$(DESTDIR)$(DOCDIR)" || find "$(DESTDIR)$(DOCDIR)" -type d -empty -delete

deb: $(BUILD)/slicewise $(BUILD)/slicewise.1
	@rm -rf $(BUILD)/deb
	@$(MAKE) --silent install DESTDIR=$(BUILD)/deb/root PREFIX=/usr \
	    ZSHDIR=/usr/share/zsh/vendor-completions >/dev/null
	@deploy/packaging/deb.sh $(BUILD)/deb $(VERSION) $(BUILD)
