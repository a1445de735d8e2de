# The pages' markup, styles and scripts become lists of bytes, which web.c includes.
WEB_ASSETS := src/format/web/assets
WEB_SCRIPTS := dom units time_chart histograms timeline calls cycle graphs tree findings machine \
	pipelines overview page
WEB_INCLUDES := $(addprefix $(BUILD)/generated/,$(addsuffix .inc, \
	page.html page.css page.js flame.css flame.js))

$(BUILD)/generated/page.html.inc: $(WEB_ASSETS)/page.html
$(BUILD)/generated/page.css.inc: $(WEB_ASSETS)/page.css
$(BUILD)/generated/page.js.inc: $(WEB_SCRIPTS:%=$(WEB_ASSETS)/%.js)
$(BUILD)/generated/flame.css.inc: $(WEB_ASSETS)/flame.css
$(BUILD)/generated/flame.js.inc: $(WEB_ASSETS)/flame.js

# The scripts are modules for the linter's sake. Joined, they share one scope and import nothing.
$(WEB_INCLUDES): src/format/web/web.mk
	$(call say,EMBED)
	@mkdir -p $(@D)
	$(Q)LC_ALL=C sed '/^import /d; s/^export //' $(filter $(WEB_ASSETS)/%,$^) >$@.text
	$(Q)od -An -v -tu1 $@.text | sed 's/[0-9][0-9]*/&,/g' >$@

$(BUILD)/src/format/web/web.o: $(WEB_INCLUDES)
