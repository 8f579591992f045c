import { followRepository } from "./agents.js";
import { acceptAttachments } from "./attachments.js";
import { enhanceDiffs } from "./diff.js";
import { offerBranches } from "./branches.js";
import { enhanceForms } from "./forms.js";
import { followPage } from "./live.js";
import { hideOnPlainGit } from "./pull_request_option.js";
import { enhanceQueue } from "./queue.js";
import { enhanceTask } from "./task.js";
import { reviewFiles } from "./review.js";
import { addCommentsBeforeSending, listTypedComments } from "./review_send.js";
import { loadOnClick, showLocalTimes } from "./fragments.js";
import { offerTimeZones } from "./time_zones.js";

const timeZone = document.querySelector("[data-time-zones]");
if (timeZone instanceof HTMLElement) offerTimeZones(timeZone);

showLocalTimes(document);
acceptAttachments(); // First, so that the other listeners see which forms it sends itself.
enhanceForms();
loadOnClick();
enhanceDiffs();

const picker = document.getElementById("agent-picker");
if (picker instanceof HTMLFieldSetElement) followRepository(picker);

const pullRequestOption = document.querySelector("[data-plain-git]");
if (pullRequestOption instanceof HTMLElement) hideOnPlainGit(pullRequestOption);

const baseBranch = document.querySelector("[list=branch-options]");
if (baseBranch instanceof HTMLInputElement) offerBranches(baseBranch);

const task = document.querySelector(".page.task");
if (task instanceof HTMLElement) enhanceTask(task);

const files = document.getElementById("files-changed");
if (files) {
  reviewFiles(files);
  listTypedComments(files);
  addCommentsBeforeSending(files);
}

const queue = document.querySelector(".queue");
if (queue instanceof HTMLElement) enhanceQueue(queue);

const live = document.querySelector("[data-live]");
if (live instanceof HTMLElement) followPage(live);
